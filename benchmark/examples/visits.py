"""A week of a web server's combined log. One crawler makes a fifth of the requests."""

from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from benchmark.examples.common import made_up_words, read_text, run_command, same_rows, zipf

if TYPE_CHECKING:
    from pyspark import SparkContext

BYTES_PER_LINE = 165
PAUSE = 30 * 60
START, WEEK = 1_772_409_600, 7 * 24 * 3600
LINE = (
    '10.{}.{}.{} - - [{} +0000] "GET /articles/{} HTTP/1.1" 200 {} "-" '
    '"Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"'
)


def generate(folder: Path, size: int) -> None:
    random, count = np.random.default_rng(2), size // BYTES_PER_LINE
    visits = count // 10 + 1
    visit = random.integers(0, visits, count)
    visitor = random.integers(1, visits // 2 + 2, visits)[visit]
    time = random.integers(0, WEEK, visits)[visit] + random.exponential(400, count).astype(int)
    is_crawler = random.random(count) < 0.2
    requests = pl.DataFrame(
        {
            "visitor": np.where(is_crawler, 0, visitor),
            "time": START + np.where(is_crawler, random.integers(0, WEEK, count), time),
            "page": made_up_words(random, 5000).gather(zipf(random, 5000, count)),
            "size": random.integers(200, 90_000, count),
            "took": random.integers(0, 5, count),
        }
    ).sort(pl.col("time") + pl.col("took"), maintain_order=True)  # Logged once they are answered.
    line = pl.format(
        LINE,
        *(pl.col("visitor") // 256**n % 256 for n in (2, 1, 0)),
        pl.from_epoch("time").dt.strftime("%d/%b/%Y:%T"),
        "page",
        "size",
    )
    folder.mkdir(parents=True, exist_ok=True)
    lines = requests.lazy().select(line)
    lines.sink_csv(folder / "access.log", include_header=False, quote_style="never")


def chrysaor(folder: Path, out: Path) -> list[str]:
    return run_command("visits", out, folder / "access.log")


def on_spark(context: SparkContext, folder: Path, out: Path) -> None:
    from pyspark.rdd import portable_hash

    def requests(lines):
        @lru_cache(1024)
        def seconds(stamp):
            return int(datetime.strptime(stamp, "[%d/%b/%Y:%H:%M:%S%z]").timestamp())

        for line in lines:
            field = line.split(" ", 7)
            yield (field[0], seconds(field[3] + field[4]), field[6]), None

    def row(address, began, last, pages, entry):
        moment = datetime.fromtimestamp(began, UTC).isoformat()
        return f"{address}\t{moment}\t{last - began}\t{pages}\t{entry}"

    def visits(pairs):
        for address, own in groupby((key for key, _ in pairs), lambda key: key[0]):
            _, began, entry = next(own)
            last, pages = began, 1
            for _, time, page in own:  # noqa: B031 (it goes on after the first)
                if time - last > PAUSE:
                    yield row(address, began, last, pages, entry)
                    began, entry, pages = time, page, 0
                last = time
                pages += 1
            yield row(address, began, last, pages, entry)

    (
        context.textFile(str(folder / "access.log"))
        .mapPartitions(requests)
        .repartitionAndSortWithinPartitions(partitionFunc=lambda key: portable_hash(key[0]))
        .mapPartitions(visits)
        .saveAsTextFile(str(out))
    )


def agree(ours: Path, theirs: Path) -> bool:
    numbers = dict.fromkeys(("seconds", "pages"), pl.Int64)
    columns = {"address": pl.String, "began": pl.String, **numbers, "entry": pl.String}
    visits = pl.scan_ndjson(ours / "part-*", schema=columns).collect()
    return same_rows(visits, read_text(theirs, **columns))
