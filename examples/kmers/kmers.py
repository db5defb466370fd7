"""Counts the k-mers of sequencing reads: every stretch of k bases, none of them unknown."""

import re
from itertools import batched

from chrysaor import Job, Reader, agg, param


def fastq(lines):
    for name, bases, plus, _quality in batched(lines, 4, strict=True):
        if name[0] != "@" or plus[0] != "+":
            raise ValueError(f"this does not start a FASTQ record: {name!r}")
        yield bases


class Kmers:
    def __init__(self):  # Once for each task.
        self.k = param("k", 21)
        self.known = re.compile(f"[ACGT]{{{self.k},}}")

    def __call__(self, bases):
        k = self.k
        for stretch in self.known.findall(bases.upper()):
            for start in range(len(stretch) - k + 1):
                yield stretch[start : start + k], 1


job = Job(Kmers, reducer=agg.sum, format=Reader(fastq))
