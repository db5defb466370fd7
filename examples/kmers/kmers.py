"""Counts the k-mers of sequencing reads: every stretch of k bases, none of them unknown."""

from itertools import batched

import numpy as np
import polars as pl

from chrysaor import Job, Reader, agg, batch, param


def fastq(lines):
    for name, bases, plus, _quality in batched(lines, 4, strict=True):
        if name[0] != "@" or plus[0] != "+":
            raise ValueError(f"this does not start a FASTQ record: {name!r}")
        yield bases


@batch
class Kmers:
    """A k-mer travels as a number in base 4, which is far smaller than its letters."""

    def __init__(self):  # Once for each task.
        self.k = param("k", 21)
        if not 1 <= self.k <= 31:
            raise ValueError("k is from 1 to 31")
        self.digits = np.array([b"ACGT".find(bytes([byte]).upper()) for byte in range(256)])

    def __call__(self, reads):
        digits = self.digits[np.frombuffer("".join(reads["record"]).encode(), np.uint8)]
        numbers = np.zeros(max(len(digits) - self.k + 1, 0), np.int64)
        for offset in range(self.k):
            numbers <<= 2
            numbers |= digits[offset : offset + len(numbers)]
        # An N, or the end of a line, has the digit -1, which makes its k-mers negative.
        return pl.select(key=numbers[numbers >= 0], value=1)


@batch
def spell(counts):
    digits = (pl.col("key") // 4**n % 4 for n in reversed(range(param("k", 21))))
    return counts.with_columns(key=pl.concat_str(pl.lit("ACGT").str.slice(d, 1) for d in digits))


job = Job(Kmers, reducer=agg.sum, format=Reader(fastq)).then(spell)
