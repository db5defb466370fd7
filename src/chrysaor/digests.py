"""SHA-256 digests, by which everything in Chrysaor is named and compared."""

import hashlib
from collections.abc import Buffer
from typing import Annotated

import msgspec

type Digest = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]


def digest(data: Buffer) -> Digest:
    return hashlib.sha256(data).hexdigest()


def canonical(value: object) -> bytes:
    """Compact JSON with sorted keys: one spelling for each value."""
    return msgspec.json.encode(value, order="sorted")


def digest_of(value: object) -> Digest:
    return digest(canonical(value))
