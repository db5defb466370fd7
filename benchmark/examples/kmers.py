"""Reads of 150 bases, covering a genome 100 times. The size is counted before compression."""

import gzip
import re
from itertools import islice
from operator import add
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from benchmark.examples.common import read_text, run_command, same_rows

if TYPE_CHECKING:
    from pyspark import SparkContext

K, LENGTH, COVERAGE, FILES = 21, 150, 100, 8
BYTES_PER_READ = 2 * LENGTH + 20


def generate(folder: Path, size: int) -> None:
    random, count = np.random.default_rng(4), size // BYTES_PER_READ // FILES
    letters, qualities = np.frombuffer(b"ACGTN", np.uint8), np.frombuffer(b"FFFFFF:,", np.uint8)
    genome = random.choice(letters[:4], count * FILES * LENGTH // COVERAGE + LENGTH)
    windows = np.lib.stride_tricks.sliding_window_view(genome, LENGTH)
    folder.mkdir(parents=True, exist_ok=True)
    for lane in range(FILES):
        bases = windows[random.integers(0, len(windows), count)].ravel()
        misread = random.integers(0, len(bases), len(bases) // 1000)
        bases[misread] = random.choice(letters, len(misread))
        quality = qualities[random.integers(0, len(qualities), len(bases), np.uint8)]
        reads = zip(*(each.view(f"S{LENGTH}").tolist() for each in (bases, quality)), strict=True)
        text = b"".join(b"@run7:%d:%d\n%b\n+\n%b\n" % (lane, n, *r) for n, r in enumerate(reads))
        (folder / f"lane{lane}.fastq.gz").write_bytes(gzip.compress(text, 1, mtime=0))


def chrysaor(folder: Path, out: Path) -> list[str]:
    return run_command("kmers", out, folder, "--param", f"k={K}")


def on_spark(context: SparkContext, folder: Path, out: Path) -> None:
    def kmers(lines):  # A gzipped file is one partition.
        known = re.compile(f"[ACGT]{{{K},}}")
        for bases in islice(lines, 1, None, 4):
            for stretch in known.findall(bases.upper()):
                for start in range(len(stretch) - K + 1):
                    yield stretch[start : start + K], 1

    (
        context.textFile(str(folder))
        .mapPartitions(kmers)
        .reduceByKey(add)
        .map(lambda pair: f"{pair[0]}\t{pair[1]}")
        .saveAsTextFile(str(out))
    )


def agree(ours: Path, theirs: Path) -> bool:
    return same_rows(*(read_text(out, kmer=pl.String, times=pl.Int64) for out in (ours, theirs)))
