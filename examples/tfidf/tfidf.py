"""An inverted index: for each word, the documents that have it, and its TF-IDF weight in each."""

from pathlib import Path

import polars as pl

from chrysaor import Job, batch, param, source

DOCUMENTS = int(param("documents"))
STOP_WORDS = pl.Series([Path("stop_words.txt").read_text().split()])

first, second = pl.col("value").struct[0], pl.col("value").struct[1]


@batch
def words(text):
    """Gives (document, (word, times)). A long document comes in several batches."""
    word = pl.col("line").str.to_lowercase().str.extract_all(r"\w+").explode().drop_nulls()
    counts = text.lazy().select(word=word).group_by("word", maintain_order=True).len()
    wanted = counts.filter(~pl.col("word").is_in(STOP_WORDS))
    return wanted.select(key=pl.lit(Path(source()).name), value=pl.struct("word", "len"))


@batch
def frequencies(counts):
    """Gives (word, (document, the word's share of it))."""
    totals = counts.group_by("key", word=first, maintain_order=True).agg(times=second.sum())
    share = pl.col("times") / pl.col("times").sum().over("key")
    return totals.select(key="word", value=pl.struct("key", share))


@batch
def weights(postings):
    """Gives (word, (document, weight))."""
    rarity = (DOCUMENTS / pl.len().over("key")).log()
    return postings.with_columns(value=pl.struct(first, second * rarity))


job = Job(
    words,
    reducer=frequencies,
    files=["stop_words.txt"],
    output="parquet",
    columns=["word", "document", "weight"],
).then(reducer=weights)
