"""Spark's data frames, in local mode on every core."""

import os
import sys

from pyspark.sql import SparkSession
from pyspark.sql.functions import explode, split


def session() -> SparkSession:
    settings = {
        "spark.master": "local[*]",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 4 * (os.process_cpu_count() or 1),
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def wordcount(folder: str, out: str) -> None:
    words = session().read.text(folder).select(explode(split("value", " ")).alias("word"))
    words.groupBy("word").count().write.csv(out, sep="\t")


def sort(folder: str, out: str) -> None:
    session().read.text(folder).sort("value").write.text(out)


if __name__ == "__main__":
    work, folder, out = sys.argv[1:]
    globals()[work](folder, out)
