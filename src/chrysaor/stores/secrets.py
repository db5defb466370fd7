"""Keeps credentials out of error messages, where servers and libraries like to repeat them."""

import re
from collections.abc import Iterable
from urllib.parse import quote

_QUERY = re.compile(r"\?[\w.-]+=[^\s'\")]*")


def masked(text: str, secrets: Iterable[str]) -> str:
    for secret in filter(None, secrets):
        text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
    return text


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    return _QUERY.sub("", masked(text, secrets))  # A URL's query may hold a token.
