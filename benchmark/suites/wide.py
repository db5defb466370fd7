"""Other kinds of job and input. All but the bundled `wordcount` are Python, record by record."""

import sys
from typing import NamedTuple

from benchmark.bench import JOBS, Bench, Table, beside, peer, run, seconds
from benchmark.race import OUT


class Work(NamedTuple):
    title: str
    job: str
    input: str
    on_peers: str


WORKS = {
    "plain_reducer": Work("Python combiner and reducer", "plain_reducer", "wordcount", "wordcount"),
    "takings": Work("Tuple keys, `Decimal` values", "takings", "csv", "takings"),
    "distinct_keys": Work("Distinct keys", "distinct_keys", "sort", "distinct_keys"),
    "hot_key": Work("One hot key", "hot_key", "sort", "hot_key"),
    "csv": Work("CSV", "units", "csv", "units_in_csv"),
    "jsonl": Work("JSON Lines", "units", "jsonl", "units_in_jsonl"),
    "parquet": Work("Parquet", "units", "parquet", "units_in_parquet"),
    "ten_steps": Work("Ten steps", "ten_steps", "wordcount", "ten_steps"),
    "iterating": Work("`Job.run`, and iterating its result", "iterating", "sort", "distinct_keys"),
    "cyrillic": Work("`wordcount`: Cyrillic", "wordcount", "cyrillic", "wordcount"),
    "gzip": Work("`wordcount`: 16 gzip files", "wordcount", "gzip", "wordcount"),
    "small_files": Work("`wordcount`: 10,000 files", "wordcount", "small_files", "wordcount"),
}


def table(bench: Bench) -> Table:
    yield "Work", "Chrysaor", "PySpark RDD", "DuckDB"
    for name in filter(bench.wants, WORKS):
        work = WORKS[name]
        data = bench.input(work.input)
        command = run(work.job, data, f"--param=format={work.input}")
        if name == "iterating":
            command = [sys.executable, JOBS / "iterating.py", data, OUT]
        commands = {
            name: command,
            "PySpark RDD": peer("spark_rdd", name if "small" in name else work.on_peers, data),
            "DuckDB": peer("duckdb", work.on_peers, data),
        }
        ours, *theirs = bench.track.race(commands).values()
        yield work.title, seconds(ours), *(beside(ours, each) for each in theirs)
