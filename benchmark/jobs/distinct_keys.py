from chrysaor import Job, agg


def prefix(line):
    yield line[:16], 1


job = Job(mapper=prefix, reducer=agg.sum)
