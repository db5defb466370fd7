"""JSON Lines: a JSON value per line."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from types import GenericAlias
from typing import TYPE_CHECKING, Any, BinaryIO

import msgspec

from chrysaor.errors import UsageError
from chrysaor.formats import lines, raw
from chrysaor.formats.base import BadRecord, Batch, Format, Piece
from chrysaor.formats.lines import Block, Encoded

if TYPE_CHECKING:
    import polars as pl

MAX_NESTING = 100

_SCALARS = (str, int, float, Decimal, bool)
_FIELD_TYPES = (*_SCALARS, list, dict, *(GenericAlias(list, kind) for kind in _SCALARS))
_ALL_BUT_OPENINGS = bytes(set(range(256)) - set(b"[{\n"))
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_ESCAPED_COLON = re.compile(rb"\\u003[aA]")
_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?')
_MISTAKES = [
    (rb"^(#|//)", "JSON has no comments"),
    (rb"NaN|Infinity", "JSON has no NaN or Infinity"),
    (rb",\s*([]}]|$)", "a comma has nothing after it"),
    (rb"'", "JSON's strings have double quotes"),
]

type Decode = Callable[[list[bytes]], list[Any]]


@dataclass(frozen=True, kw_only=True)
class JsonLines(Encoded, Format):
    """The value on each line that is not blank. Frames need `fields`, and have those columns."""

    # Read only these keys, as these types. One that is missing or null is None.
    fields: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fields is not None and not (
            self.fields and all(kind in _FIELD_TYPES for kind in self.fields.values())
        ):
            choices = ", ".join(kind.__name__ for kind in _SCALARS)
            raise UsageError(
                f"JsonLines(fields=...) maps each name to one of {choices}; to a list of one of "
                "those, such as list[str]; or to list or dict"
            )

    def cut(self, name: str, file: BinaryIO, split_size: int) -> Iterator[Piece]:
        return lines.cut(name, file, split_size, self.encoding)

    def records(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[list[Any]] | BadRecord]:
        return self._read(self.blocks(piece, extents, raw.CHUNK_SIZE))

    def frames(
        self, piece: Piece, extents: Sequence[BinaryIO]
    ) -> Iterator[Batch[pl.DataFrame] | BadRecord]:
        from chrysaor.formats.columns import as_frames

        if not self.fields:
            raise UsageError(
                f"{piece.file}: JSON Lines has no schema, so a batch mapper's columns would depend "
                'on where the file is split; name them, as in JsonLines(fields={"amount": float})'
            )
        return as_frames(self._read(self.blocks(piece, extents, lines.FRAME_SIZE)), self.fields)

    def _read(self, blocks: Iterator[Block]) -> Iterator[Batch[list[Any]] | BadRecord]:
        decode = _decoder(tuple((self.fields or {}).items()))

        def parse(block: Block) -> Batch[list[Any]]:
            data = block.as_utf8()
            if self.fields and not data.isascii():
                data.decode()  # The decoder does not look into the values that it leaves out.
            if _too_deep(data):
                raise ValueError("nested too deeply")
            texts = data.split(b"\n")
            filled = cache(lambda: [index for index, text in enumerate(texts) if text.strip()])
            records = decode(values := list(filter(bytes.strip, texts)))
            if _may_repeat_a_key(data, values, None if self.fields else records):
                for value in values:
                    _refuse_repeated_keys(value)
            return Batch(records, lambda row: block.locate(filled()[row]))

        def fault(line: Block) -> str | None:
            try:
                parse(line)
            except _RepeatedKeyError as error:
                return f"the key {error} is repeated in one object; mend it or skip bad records"
            except ValueError:
                return line.decoding_fault() or self._explain(line.as_utf8())
            return None

        for block in blocks:
            for item in block.parse(parse, fault):
                if isinstance(item, BadRecord) or item.rows:
                    yield item

    def _explain(self, line: bytes) -> str:
        if _too_deep(line):
            return f"the value is nested deeper than the limit of {MAX_NESTING} levels"
        try:
            msgspec.json.decode(line, type=msgspec.Raw)
        except ValueError:
            return f"the line is not one valid JSON value: {_why_invalid(line.strip())}"
        if self.fields and not line.lstrip().startswith(b"{"):
            return "the line is not a JSON object, which JsonLines(fields=...) needs"
        for name, kind in (self.fields or {}).items():
            try:
                _decoder(((name, kind),))([line])
            except ValueError:
                return f"{name!a} is not of type {_name(kind)}, as JsonLines(fields=...) says"
        return "a number is too large; read it as a Decimal with JsonLines(fields=...)"


def _why_invalid(line: bytes) -> str:
    """In words of our own, because they are voted on and the decoder's may change."""
    if line.endswith((b"[", b"{", b"},")):
        return "it looks like part of a JSON document; `jq -c '.[]'` turns an array into lines"
    bare = _STRING.sub(b'""', line)
    cause = next((cause for sign, cause in _MISTAKES if re.search(sign, bare)), "it is malformed")
    return f"{cause}; mend it or skip bad records"


def _name(kind: Any) -> str:
    return str(kind if isinstance(kind, GenericAlias) else kind.__name__)


class _RepeatedKeyError(ValueError):
    pass


def _may_repeat_a_key(data: bytes, texts: list[bytes], values: list[Any] | None) -> bool:
    """The quick decoder keeps a key's last value. Whatever it dropped took a colon with it."""
    with suppress(ValueError):
        encoded = msgspec.json.encode(values or _decoder(())(texts))
        return encoded.count(b":") != data.count(b":") or bool(_ESCAPED_COLON.search(data))
    return True


def _refuse_repeated_keys(text: bytes) -> None:
    def check(members: list[tuple[str, Any]]) -> None:
        for key, count in Counter(key for key, _ in members).items():
            if count > 1:
                raise _RepeatedKeyError(ascii(key[:100]))

    json.loads(text.decode(), object_pairs_hook=check, parse_int=len, parse_float=len)


@cache
def _decoder(fields: tuple[tuple[str, Any], ...]) -> Decode:
    # Line by line, since msgspec's `decode_lines` lets values share a line or span several.
    if not fields:
        decode = msgspec.json.Decoder().decode
        return lambda texts: list(map(decode, texts))
    names = {f"field_{index}": name for index, (name, _) in enumerate(fields)}
    members = [(f"field_{index}", kind | None, None) for index, (_, kind) in enumerate(fields)]
    decode = msgspec.json.Decoder(msgspec.defstruct("Record", members, rename=names)).decode
    keys = tuple(names.values())
    return lambda texts: [
        dict(zip(keys, msgspec.structs.astuple(decode(text)), strict=True)) for text in texts
    ]


def _too_deep(data: bytes) -> bool:
    """The decoder's own limit is the size of the stack, which differs between machines."""
    openings = data.translate(None, _ALL_BUT_OPENINGS).replace(b"{", b"[")
    suspicious = b"[" * (MAX_NESTING + 1)
    return suspicious in openings and any(
        suspicious in line_openings and _depth(line) > MAX_NESTING
        for line, line_openings in zip(data.split(b"\n"), openings.split(b"\n"), strict=True)
    )


def _depth(line: bytes) -> int:
    """How deeply a line is nested, counted no further than the limit."""
    deepest = depth = 0
    for bracket in _STRING.sub(b"", line).translate(None, _ALL_BUT_BRACKETS):
        depth += 1 if bracket in b"[{" else -1
        if depth > deepest and (deepest := depth) > MAX_NESTING:
            break
    return deepest
