"""An inverted index: for each word, the documents that have it, by falling TF-IDF weight."""

from pathlib import Path

import polars as pl

from chrysaor import Job, batch, param, source

DOCUMENTS = int(param("documents"))
STOP_WORDS = Path("stop_words.txt").read_text().split()

first, second = pl.col("value").struct[0], pl.col("value").struct[1]


@batch
def words(text):
    """(document, (word, times))"""
    found = text["line"].str.to_lowercase().str.extract_all(r"\w+").explode().drop_nulls()
    counts = found.value_counts(sort=True).filter(~pl.col("line").is_in(STOP_WORDS))
    return counts.select(key=pl.lit(source()), value=pl.struct("line", "count"))


@batch
def frequencies(counts):
    """(word, (document, the word's share of it))"""
    totals = counts.group_by("key", word=first, maintain_order=True).agg(times=second.sum())
    share = pl.col("times") / pl.col("times").sum().over("key")
    return totals.select(key="word", value=pl.struct("key", share))


@batch
def weights(postings):
    """(word, (document, weight))"""
    weight = second * (DOCUMENTS / pl.len().over("key")).log()
    return postings.with_columns(value=pl.struct(first, weight)).sort("key", -second, first)


job = Job(
    words,
    reducer=frequencies,
    files=["stop_words.txt"],
    output="parquet",
    columns=["word", "document", "weight"],
).then(reducer=weights)
