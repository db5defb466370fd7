"""Whole output folders, read by the libraries that people will give them to."""

import io
import json
import math
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import pytest

from chrysaor import Job, agg
from chrysaor.outputs import OUTPUT_FORMATS, TABLE_FORMATS
from chrysaor.task import pairs
from chrysaor.task.spool import Spool
from tests.harness import parts


@dataclass
class Row:
    note: str | None
    count: int
    ratio: float
    price: Decimal
    day: date
    moment: datetime
    paid: bool


NOTES = [None, 'said "no", twice', "two\nlines", "back\\slash", "naïve 数据"]
ROWS = [
    Row(
        note,
        2**53 + 1 + n,
        [1, 0.1 + 0.2, 1e-7, math.inf, -2.5][n],
        Decimal("1234567890123456789.5") + Decimal("0.25") * n if n else 7,
        date(2026, 1, 1 + n),
        datetime(2026, 1, 1, 9, 30, n, 1000 * n),
        n % 2 == 0,
    )
    for n, note in enumerate(NOTES)
]
EXPECTED = [{"key": n} | asdict(row) for n, row in enumerate(ROWS)]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """The first part is empty, and the types of the second are narrower than the rest's."""
    folder = tmp_path_factory.mktemp("tables")
    (folder / "numbers").write_text("0\n1\n2\n3\n4\n")
    job = Job(
        lambda line: [(int(line), ROWS[int(line)])],
        reducer=agg.identity,
        partitioner=lambda key, _: 2 if key else 1,
        reducers=3,
    )
    for format in TABLE_FORMATS:
        result = job.run_here(folder / "numbers", folder / format, output_format=format)
        assert list(result) == list(enumerate(ROWS))
    return folder


@pytest.mark.parametrize(
    "reading",
    [
        "read_csv('{}/csv/part-*', types={{price: 'DECIMAL(38, 2)'}}, files_to_sniff=-1)",
        "read_json('{}/jsonl/part-*')",
        "read_parquet('{}/parquet/part-*')",
    ],
)
def test_duckdb(out, reading):
    exact = "price::DECIMAL(38, 2) AS price, moment::TIMESTAMP AS moment"
    rows = duckdb.sql(f"SELECT * REPLACE ({exact}) FROM {reading.format(out)} ORDER BY key")
    assert [dict(zip(rows.columns, row, strict=True)) for row in rows.fetchall()] == EXPECTED


def read_with_pandas(out, format):
    if format == "parquet":
        return pd.read_parquet(out / format)
    if format == "jsonl":
        lines = io.BytesIO(b"".join(parts(out / format).values()))
        frame = pd.read_json(lines, lines=True, dtype=False, precise_float=True)
    else:
        files = sorted(out.glob("csv/part-*"))
        frame = pd.concat(pd.read_csv(part, dtype={"price": str}) for part in files)
    return frame.assign(
        price=frame.price.map(Decimal),
        day=frame.day.map(date.fromisoformat),
        moment=frame.moment.map(datetime.fromisoformat),
    )


@pytest.mark.parametrize("format", TABLE_FORMATS)
def test_pandas(out, format):
    frame = read_with_pandas(out, format).astype(object)
    assert frame.where(frame.notna(), None).to_dict("records") == EXPECTED


SPARK_PROGRAM = """
import json, sys
from pyspark.sql import SparkSession

read = lambda: SparkSession.builder.master("local[1]").getOrCreate().read
parquet = read().parquet(f"{sys.argv[1]}/parquet")
csv = read().csv(f"{sys.argv[1]}/csv", parquet.schema, header=True, escape='"', multiLine=True)
jsonl = read().json(f"{sys.argv[1]}/jsonl", parquet.schema)
rows = parquet.union(csv).union(jsonl).collect()
print(json.dumps([row.asDict() for row in rows], default=str))
"""


def test_spark(out, spark):
    command, env = [sys.executable, "-c", SPARK_PROGRAM, out], os.environ | spark.env
    ran = subprocess.run(command, env=env, cwd=out, capture_output=True, text=True, timeout=400)
    assert ran.returncode == 0, ran.stderr
    rows = json.loads(ran.stdout.splitlines()[-1])
    expected = [row | {"price": f"{row['price']:.2f}"} for row in EXPECTED for _ in TABLE_FORMATS]
    assert sorted(rows, key=lambda row: row["key"]) == json.loads(json.dumps(expected, default=str))


@pytest.mark.parametrize("format", OUTPUT_FORMATS)
def test_spilling_changes_no_byte(tmp_path, monkeypatch, format):
    monkeypatch.setattr(pairs, "RUN_WEIGHT", 200_000)
    (tmp_path / "in").write_text("".join(f"{n * 7919 % 50_000}\n" for n in range(50_000)))
    job = Job(lambda line: [((int(line) % 7, line), None)], reducer=agg.identity, output=format)
    tickets, put = [], Spool.put
    monkeypatch.setattr(Spool, "put", lambda *given: tickets.append(put(*given)) or tickets[-1])
    for memory, kind in ("500MB", tuple), ("1GB", bytes):
        job.run_here(tmp_path / "in", tmp_path / memory, memory=memory)
        assert set(map(type, tickets)) == {kind}  # Places on disk, or the blocks themselves.
        tickets.clear()
    assert parts(tmp_path / "500MB") == parts(tmp_path / "1GB")
