from decimal import Decimal

from chrysaor import Job, agg


def price(sale):
    yield (sale["shop"], sale["day"]), Decimal(sale["price"])


job = Job(mapper=price, reducer=agg.sum, format="csv")
