"""PySpark's RDDs, in local mode on every core. Each function returns the pairs to be saved."""

import csv
import json
import sys
from decimal import Decimal
from importlib import import_module
from itertools import islice
from operator import add
from pathlib import Path

from benchmark.peers.on_spark_sql import session


def lines(folder):
    return session().sparkContext.textFile(folder)


def sales(folder):
    return lines(folder).mapPartitions(csv.reader).filter(lambda row: row[0] != "sale")


def count_words(texts):
    return texts.flatMap(str.split).map(lambda word: (word, 1)).reduceByKey(add)


def wordcount(folder):
    return count_words(lines(folder))


def small_files(folder):
    return count_words(session().sparkContext.wholeTextFiles(folder, 8).values())


def webdatascan(folder):
    kept = lines(folder).mapPartitions(lambda some: islice(some, 0, None, 500))
    pairs = kept.map(lambda line: tuple(line.split("\t", 1))).repartitionAndSortWithinPartitions(1)
    return pairs.mapPartitions(lambda some: islice(some, 0, None, 20))


def takings(folder):
    totals = sales(folder).map(lambda row: ((row[2], row[1]), Decimal(row[5]))).reduceByKey(add)
    return totals.map(lambda pair: (json.dumps(pair[0]), pair[1]))


def distinct_keys(folder):
    return lines(folder).map(lambda line: (line[:16], 1)).reduceByKey(add)


def hot_key(folder):
    pairs = lines(folder).map(lambda line: (line[0] if line[0] < "5" else "rest", line[1:21]))
    return pairs.groupByKey().mapValues(max)


def units_in_csv(folder):
    return sales(folder).map(lambda row: (row[3], int(row[4]))).reduceByKey(add)


def units_in_jsonl(folder):
    rows = lines(folder).map(json.loads)
    return rows.map(lambda row: (row["item"], row["units"])).reduceByKey(add)


def units_in_parquet(folder):
    rows = session().read.parquet(folder).rdd
    return rows.map(lambda row: (row.item, row.units)).reduceByKey(add)


def ten_steps(folder):
    counts = wordcount(folder)
    for _ in range(9):
        counts = counts.map(lambda pair: (pair[0][1:] or pair[0], pair[1])).reduceByKey(add)
    return counts


if __name__ == "__main__":
    work, folder, out = sys.argv[1:]
    if work in globals():
        globals()[work](folder).map(lambda pair: f"{pair[0]}\t{pair[1]}").saveAsTextFile(out)
    else:
        example = import_module(f"benchmark.examples.{work}")
        example.on_spark(session().sparkContext, Path(folder), Path(out))
