"""Each job under examples/, beside the same job for PySpark's RDDs.

Every module has `generate(folder, size)`, `chrysaor(folder, out)`, `on_spark(context, folder, out)`
and `agree(ours, theirs)`. Spark's functions are nested, so that its workers get them by value.
"""

NAMES = ("ledger", "visits", "tfidf", "kmers", "pagerank")
