"""Makes input for the bundled applications."""

__lazy_modules__ = ["polars"]

import base64
import string
from array import array
from collections.abc import Callable, Iterator
from itertools import accumulate
from random import Random

import polars as pl

_VOCABULARY = 200_000
_WORDS_AT_ONCE = 200_000


def generate(app: str, size: int, seed: int = 0) -> Iterator[bytes]:
    """Whole lines, until there are at least `size` bytes."""
    random = Random(seed)
    blocks = _random_lines(random) if app == "sort" else _sentences(random, _GAPS[app])
    while size > 0:
        block = next(blocks)
        block = block[: block.index(b"\n", size - 1) + 1] if len(block) > size else block
        size -= len(block)
        yield block


def _random_lines(random: Random) -> Iterator[bytes]:
    """100 bytes each, as in the TeraSort benchmark."""
    while True:
        text = base64.b64encode(random.randbytes(99 * 3000))
        yield b"".join(text[start : start + 99] + b"\n" for start in range(0, len(text), 99))


def _prose(random: Random) -> str:
    """What follows each word of a line."""
    return " " * random.randint(4, 18) + "\n"


def _web_data(random: Random) -> str:
    """As in Gridmix: a key of 5 to 10 words, and a value of 100 to 10,000."""
    return " " * random.randint(4, 9) + "\t" + " " * random.randint(99, 9_999) + "\n"


_GAPS = {"wordcount": _prose, "webdatascan": _web_data}


def _sentences(random: Random, line: Callable[[Random], str]) -> Iterator[bytes]:
    """Words follow Zipf's law, and the common ones are short."""
    ranks = range(1, _VOCABULARY + 1)
    lengths = (rank.bit_length() // 3 + random.randint(1, 3) for rank in ranks)
    words = pl.Series(["".join(random.choices(string.ascii_lowercase, k=n)) for n in lengths])
    ends = pl.Series(list(accumulate(2**28 // rank for rank in ranks)), dtype=pl.UInt64)
    while True:
        gaps = ""
        while len(gaps) < _WORDS_AT_ONCE:
            gaps += line(random)
        draws = pl.Series(array("Q", random.randbytes(8 * len(gaps))), dtype=pl.UInt64) % ends[-1]
        chosen = words.gather(ends.search_sorted(draws, side="right"))
        yield (chosen + pl.Series(list(gaps))).str.join().item().encode()
