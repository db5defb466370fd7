"""Text that comes from a job or a cloud, made fit for a message or a terminal."""

__lazy_modules__ = ["difflib"]

from collections.abc import Iterable
from difflib import get_close_matches

MAX_TEXT = 16_000


def clip(text: str) -> str:
    """Text that fits in a message, with both of its ends."""
    text = text.encode(errors="backslashreplace").decode()
    keep = MAX_TEXT // 2 - 5
    return text if len(text) <= MAX_TEXT else f"{text[:keep]}\n[...]\n{text[-keep:]}"


def printable(text: str, keep: str = "\n\t") -> str:
    """Spell out whatever a terminal would obey instead of showing."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    return printable(text, keep="")


def quoted(text: str) -> str:
    """Set off someone else's lines, so that they cannot pass for ours."""
    return "\n".join(f"  | {line}" for line in printable(text.rstrip()).split("\n"))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def suggestion(typo: str, known: Iterable[str]) -> str:
    names = sorted(known)
    close = get_close_matches(typo, names, n=1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(names)}"
