"""The paper's applications, beside every peer."""

import os

from benchmark.bench import Bench, Table, beside, peer, run, seconds
from benchmark.race import OUT, Command, same_bytes, same_lines

PEERS = ("Hadoop", "Spark SQL", "PySpark RDD", "Dask bag", "DuckDB")


def wordcount(bench: Bench) -> dict[str, Command]:
    words = bench.input("wordcount")
    return {
        "`wordcount`": run("wordcount", words),
        "Word count as a Python generator": run("generator", words),
        "Hadoop": bench.hadoop_example("wordcount", words, OUT),
        "Spark SQL": peer("spark_sql", "wordcount", words),
        "PySpark RDD": peer("spark_rdd", "wordcount", words),
        "Dask bag": peer("dask", "wordcount", words),
        "DuckDB": peer("duckdb", "wordcount", words),
    }


def sort(bench: Bench) -> dict[str, Command]:
    lines, reducers = bench.input("sort"), f"-Dmapreduce.job.reduces={os.process_cpu_count()}"
    return {
        "`sort`": run("sort", lines),
        "Hadoop": bench.hadoop_example("terasort", reducers, lines, OUT),
        "Spark SQL": peer("spark_sql", "sort", lines),
        "DuckDB": peer("duckdb", "sort", lines),
    }


def table(bench: Bench) -> Table:
    yield "Work", "Chrysaor", *PEERS
    for work, agree in ((wordcount, same_lines), (sort, same_bytes)):
        if bench.wants(work.__name__):
            timings = bench.track.race(work(bench), agree)
            for name, ours in timings.items():
                if name not in PEERS:
                    yield name, seconds(ours), *(beside(ours, timings.get(p)) for p in PEERS)
