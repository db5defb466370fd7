"""Invoices and payments. Most invoices are settled, some of them in two instalments."""

import csv
from decimal import Decimal
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from benchmark.examples.common import made_up_words, read_text, run_command, same_rows, zipf

if TYPE_CHECKING:
    from pyspark import SparkContext

BYTES_PER_INVOICE = 125  # With its payments.


def generate(folder: Path, size: int) -> None:
    random, count = np.random.default_rng(1), size // BYTES_PER_INVOICE
    names = made_up_words(random, count // 50 + 5).str.to_titlecase() + ", Ltd"
    invoices = pl.DataFrame(
        {
            "number": np.arange(count),
            "customer": names.gather(zipf(random, len(names), count)),
            "day": 20_454 + np.arange(count) * 365 // count,
            "cents": random.lognormal(10, 1.2, count).astype(np.int64) + 2,
            "fate": random.integers(0, 100, count),
        }
    )
    number, cents, fate = pl.col("number"), pl.col("cents"), pl.col("fate")
    payments = pl.concat(
        [
            invoices.filter(fate >= 25),
            invoices.filter(fate.is_between(5, 24)).with_columns(cents // 2),
            invoices.filter(fate.is_between(8, 24)).with_columns(cents - cents // 2),
            invoices.filter(fate == 99),  # Paid twice.
            invoices.filter(fate == 0).with_columns(number + count),  # Under a wrong number.
        ]
    )
    delays = random.integers(0, 60, len(payments))
    payments = payments.with_columns(pl.col("day") + delays).sort("day", maintain_order=True)

    invoice = ("INV-" + number.cast(str).str.zfill(9)).alias("invoice")
    date = pl.col("day").cast(pl.Date).alias("date")
    amount = pl.format("{}.{}", cents // 100, (cents % 100).cast(str).str.zfill(2)).alias("amount")
    order = pl.format("PO-{}", number * 7919 % 1_000_003).alias("order")
    iban = pl.format("PT50{}", (number * 982_451_653).cast(str).str.zfill(21)).alias("iban")
    folder.mkdir(parents=True, exist_ok=True)
    invoices.select(invoice, date, "customer", order, amount).write_csv(folder / "invoices.csv")
    payments.select(date, iban, invoice, amount).write_csv(folder / "payments.csv")


def chrysaor(folder: Path, out: Path) -> list[str]:
    inputs = (f"{name}={folder / name}.csv" for name in ("invoices", "payments"))
    return run_command("ledger", out, *inputs)


def on_spark(context: SparkContext, folder: Path, out: Path) -> None:
    def rows(name):
        lines = context.textFile(str(folder / name))
        header = lines.first()
        return lines.filter(lambda line: line != header).mapPartitions(csv.reader)

    invoices = rows("invoices.csv").map(lambda row: (row[0], (row[2], Decimal(row[4]))))
    payments = rows("payments.csv").map(lambda row: (row[2], ("", -Decimal(row[3]))))
    (
        invoices.union(payments)
        .reduceByKey(lambda a, b: (a[0] or b[0], a[1] + b[1]))
        .values()
        .filter(lambda entry: entry[1])
        .reduceByKey(add)
        .map(lambda entry: f"{entry[0] or '(no such invoice)'}\t{entry[1]}")
        .saveAsTextFile(str(out))
    )


def agree(ours: Path, theirs: Path) -> bool:
    owed = pl.scan_csv(ours / "part-*", infer_schema=False).collect()
    return same_rows(owed, read_text(theirs, customer=pl.String, owes=pl.String))
