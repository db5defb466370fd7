"""Counts words, and then nine times merges the keys that differ only in their first letter."""

from chrysaor import Job, agg


def words(line):
    for word in line.split():
        yield word, 1


def shorten(word, count):
    yield word[1:] or word, count


job = Job(mapper=words, reducer=agg.sum)
for _ in range(9):
    job = job.then(shorten, reducer=agg.sum)
