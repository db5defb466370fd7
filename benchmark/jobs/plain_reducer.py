from chrysaor import Job


def words(line):
    for word in line.split():
        yield word, 1


def total(word, counts):
    yield word, sum(counts)


job = Job(mapper=words, combiner=total, reducer=total)
