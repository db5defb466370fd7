"""Nine lines in ten go to one key, whose values all reach a Python reducer."""

from chrysaor import Job


def by_start(line):
    yield line[0] if line[0] < "5" else "rest", line[1:21]


def greatest(key, values):
    yield key, max(values)


job = Job(mapper=by_start, reducer=greatest)
