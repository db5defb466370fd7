from chrysaor import Job, agg, param


def units(sale):
    yield sale["item"], int(sale["units"])


job = Job(mapper=units, reducer=agg.sum, format=param("format"))
