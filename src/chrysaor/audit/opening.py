"""Reads a receipt, which may have been written to deceive or to harm its reader."""

import msgspec
from msgspec import Struct

from chrysaor.digests import canonical
from chrysaor.errors import UsageError, VerificationError
from chrysaor.proxy.receipt import (
    FORMAT,
    PAYLOAD_TYPE,
    PREDICATE_TYPE,
    STATEMENT_TYPE,
    Envelope,
    Statement,
    signed_bytes,
)
from chrysaor.signing import is_signed
from chrysaor.sizes import MB
from chrysaor.text import clip, one_line

MAX_RECEIPT_SIZE = 500 * MB


class _Version(Struct):
    format: int


class _Versioned(Struct):
    predicate: _Version


def refuted(reason: str) -> VerificationError:
    return VerificationError(f"not verified: {one_line(clip(reason))}")


def open_receipt(receipt: bytes) -> Statement:
    envelope = _decode(receipt, Envelope)
    message = signed_bytes(envelope.payload_type, envelope.payload)
    # Anybody can sign an envelope. This finds damage, and the clouds' votes find forgery.
    if not all(is_signed(message, each.sig.hex(), each.keyid) for each in envelope.signatures):
        raise refuted("the receipt has changed since it was signed")
    if (version := _decode(envelope.payload, _Versioned).predicate.format) > FORMAT:
        raise UsageError(f"the receipt has format {version}; upgrade Chrysaor to check it")
    statement = _decode(envelope.payload, Statement)
    types = (envelope.payload_type, statement.type, statement.predicate_type)
    if types != (PAYLOAD_TYPE, STATEMENT_TYPE, PREDICATE_TYPE):
        raise refuted("the receipt is another kind of statement")
    # With a repeated or an unknown field, another tool could read what was never checked here.
    if canonical(statement) != envelope.payload:
        raise refuted("the receipt's statement is not in canonical form")
    return statement


def _decode[T](data: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=kind)
    except (ValueError, RecursionError) as error:
        raise refuted(f"the receipt is malformed: {error}") from None
