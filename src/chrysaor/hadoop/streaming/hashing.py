"""Java's hash of many keys at once.

The hash takes each unit u in turn, as h = 31 h + u, modulo 2**32. Since 31 has an inverse there, a
cumulative sum gives the hash H(p) of the first p units for every p. A key that lies between
positions a and b then has the hash H(b) - H(a) * 31 ** (b - a).
"""

from functools import cache

import polars as pl

_MODULUS = 2**32
_WINDOW = 2**16  # Units that are summed at once.
_LINE_FEED = 10


def hash_lines(data: bytes, unit: type[pl.Int8 | pl.UInt16], initial: int) -> pl.Series:
    """One hash for each line of `data`, read as little-endian units, without its line feed."""
    count = len(data) // (1 if unit is pl.Int8 else 2)
    units = pl.Series([data]).bin.reinterpret(dtype=pl.Array(unit, count)).explode()
    ends = (units == _LINE_FEED).arg_true()
    with_feeds = _prefix_hashes(units, ends)
    starts = (ends + 1).shift(fill_value=0)
    before = with_feeds.shift(fill_value=0)
    through = (with_feeds - _LINE_FEED) * _constant(pow(31, -1, _MODULUS))
    return through + (_constant(initial) - before) * _powers(31, ends - starts)


def _prefix_hashes(units: pl.Series, lasts: pl.Series) -> pl.Series:
    """The hash of all the units up to and including each of these ascending positions."""
    rising, falling = _tables()
    found, carried = [], 0
    for start in range(0, len(units), _WINDOW):
        window = units.slice(start, _WINDOW).cast(pl.UInt32, wrap_numerical=True)
        sums = (window * falling.head(len(window))).cum_sum()
        offsets = lasts[lasts.search_sorted(start) : lasts.search_sorted(start + _WINDOW)] - start
        carry = 31 * carried % _MODULUS
        found.append((sums.gather(offsets) + _constant(carry)) * rising.gather(offsets))
        carried = (sums[-1] + carry) * rising[-1] % _MODULUS
    return pl.concat(found)


@cache
def _tables() -> tuple[pl.Series, pl.Series]:
    exponents = pl.int_range(_WINDOW, dtype=pl.UInt32, eager=True)
    return _powers(31, exponents), _powers(pow(31, -1, _MODULUS), exponents)


def _powers(base: int, exponents: pl.Series) -> pl.Series:
    return pl.select(pl.lit(base, pl.UInt32).pow(exponents)).to_series()


def _constant(number: int) -> pl.Series:
    return pl.Series([number], dtype=pl.UInt32)
