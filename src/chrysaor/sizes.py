"""Numbers of bytes, as people write them."""

import re
from contextlib import suppress

from chrysaor.errors import UsageError

KB, MB, GB = 10**3, 10**6, 10**9
_PREFIXES = ("", "k", "M", "G", "T")


def parse_size(size: int | str) -> int:
    """Read `4096`, `4kB`, `32 MB` or `1.5GiB`."""
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmgt])(i)?)?b?", str(size).strip().lower())
    if match:
        number, prefix, binary = match.groups("")
        power = " kmgt".index(prefix or " ")
        if count := round(float(number) * (1024 if binary else 1000) ** power):
            return int(count)
    raise UsageError(f"{size!r} is not a size: write a positive number of bytes, 4kB or 32MB")


def parse_rate(rate: str) -> float:
    """Read `20Mbit/s` or `100 MB/s`, as bytes per second."""
    if match := re.fullmatch(r"(.+?)(bit|B)/s", rate.strip()):  # Mb/s would be anyone's guess.
        with suppress(UsageError):
            return parse_size(match[1]) / (8 if match[2] == "bit" else 1)
    raise UsageError(f"{rate!r} is not a bandwidth: write 20Mbit/s or 100MB/s")


def format_size(count: float) -> str:
    power = min((len(f"{count:.0f}") - 1) // 3, len(_PREFIXES) - 1)
    return f"{count / 1000**power:.{1 if power else 0}f} {_PREFIXES[power]}B"
