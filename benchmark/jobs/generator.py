from chrysaor import Job, agg


def words(line):
    for word in line.split():
        yield word, 1


job = Job(mapper=words, reducer=agg.sum)
