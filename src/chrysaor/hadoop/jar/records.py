"""Messages to and from the Java shim: lines of URL-encoded fields, up to an empty line."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote_plus, unquote_plus

type Record = tuple[object, ...]


class Message(list[list[str]]):
    def all(self, kind: str) -> list[list[str]]:
        """The fields of each record of one kind."""
        return [fields for own, *fields in self if own == kind]


def encode(records: Iterable[Record]) -> str:
    lines = (" ".join(quote_plus(str(field), errors="replace") for field in r) for r in records)
    return "".join(f"{line}\n" for line in (*lines, ""))


def messages(lines: Iterable[str]) -> Iterator[Message]:
    """One that was cut short is left out."""
    message = Message()
    for line in lines:
        if line == "\n":
            yield message
            message = Message()
        else:
            message.append([unquote_plus(field) for field in line.rstrip("\n").split(" ")])
