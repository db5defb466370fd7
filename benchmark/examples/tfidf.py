"""Documents of about 100 kB, in sentences of Zipf-distributed words."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from benchmark.examples.common import made_up_words, read_text, run_command, script, zipf

if TYPE_CHECKING:
    from pyspark import SparkContext

DOCUMENT_SIZE = 100_000
BYTES_PER_WORD = 6.6
STOP_WORDS = script("tfidf").with_name("stop_words.txt").read_text().split()


def generate(folder: Path, size: int) -> None:
    random, documents = np.random.default_rng(3), max(size // DOCUMENT_SIZE, 3)
    vocabulary = pl.concat([pl.Series(STOP_WORDS), made_up_words(random, 50_000)])
    endings = pl.Series([" "] * 20 + [", ", ". ", "\n", "\n"])
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(documents):
        count = int(size / documents / BYTES_PER_WORD * random.uniform(0.5, 1.5))
        words = vocabulary.gather(zipf(random, len(vocabulary), count))
        words = words.zip_with(pl.Series(random.random(count) > 0.1), words.str.to_titlecase())
        text = (words + endings.gather(random.integers(0, len(endings), count))).str.join()
        (folder / f"{number:05}.txt").write_text(text.item() + "\n")


def chrysaor(folder: Path, out: Path) -> list[str]:
    return run_command("tfidf", out, folder, "--param", f"documents={_count(folder)}")


def _count(folder: Path) -> int:
    return len(list(folder.glob("[!._]*")))


def on_spark(context: SparkContext, folder: Path, out: Path) -> None:
    documents, stop_words = _count(folder), context.broadcast(set(STOP_WORDS))

    def frequencies(file):
        path, text = file
        name = Path(path).name
        counts = Counter(re.findall(r"\w+", text.lower()))
        for word in stop_words.value:
            del counts[word]
        total = counts.total()
        return [(word, (name, times / total)) for word, times in counts.items()]

    def weights(group):
        word, postings = group
        rarity = math.log(documents / len(postings))
        for name, share in sorted(postings):
            yield f"{word}\t{name}\t{share * rarity}"

    (
        context.wholeTextFiles(str(folder), 4 * context.defaultParallelism)
        .flatMap(frequencies)
        .groupByKey()
        .flatMap(weights)
        .saveAsTextFile(str(out))
    )


def agree(ours: Path, theirs: Path) -> bool:
    first, second = (
        index.sort("word", "document")
        for index in (
            pl.read_parquet(ours / "part-*"),
            read_text(theirs, word=pl.String, document=pl.String, weight=pl.Float64),
        )
    )
    return (
        len(first) > 0
        and first.drop("weight").equals(second.drop("weight"))
        and first["weight"].is_close(second["weight"], rel_tol=1e-9).all()
    )
