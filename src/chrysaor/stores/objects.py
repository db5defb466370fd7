"""A store in S3 or anything that speaks its protocol, in Google Cloud Storage or in Azure."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Any

from obstore.exceptions import BaseError, GenericError, PermissionDeniedError, UnauthenticatedError
from obstore.store import from_url

from chrysaor.errors import UsageError
from chrysaor.stores import VENDORS
from chrysaor.stores.base import Entry
from chrysaor.stores.secrets import without_secrets

_PART_SIZE = 8 * 2**20
_MAX_PARTS = 10_000
_SECRET = re.compile(r"secret|token|sas|_key(_base64)?$|proxy_url", re.IGNORECASE)
# obstore takes the settings of its HTTP client apart from those of the store.
_CLIENT_SETTINGS = re.compile(
    r"allow_http|allow_invalid_certificates|(connect_|read_)?timeout|(http[12]|pool|proxy)_.*"
    r"|randomize_addresses|root_certificate|user_agent"
)
# A slow transfer may take its time; only one that stands still is given up.
_CLIENT_DEFAULTS = {"timeout": "30m", "read_timeout": "60s"}
_RETRIES = {"max_retries": 6, "retry_timeout": timedelta(minutes=1)}


class ObjectStore:
    def __init__(self, bucket: str, root: str, settings: dict[str, str]) -> None:
        self._bucket, self._root = bucket, root
        vendor = VENDORS[bucket.partition(":")[0]]
        self._secrets = [
            value
            for name, value in (*settings.items(), *os.environ.items())
            if _SECRET.search(name) and len(value) > 5
        ]
        client = {name: v for name, v in settings.items() if _CLIENT_SETTINGS.fullmatch(name)}
        # Once it is given any settings for its client, obstore ignores those of the environment.
        inherited = {
            short: value
            for name, value in os.environ.items()
            if name.startswith(vendor.upper())
            and _CLIENT_SETTINGS.fullmatch(short := name.lower().removeprefix(vendor))
        }
        arguments: dict[str, Any] = {
            "config": {name: value for name, value in settings.items() if name not in client},
            "client_options": _CLIENT_DEFAULTS | inherited | client,
            "retry_config": _RETRIES,
        }
        try:
            self._objects = from_url(bucket, **arguments)
        except (BaseError, ValueError, TypeError) as error:
            raise UsageError(f"{bucket}: {self._summary(error)}") from None

    def read(self, name: str, start: int, size: int) -> bytes:
        key = self._key(name)
        with self._translated(key):
            try:
                return bytes(self._objects.get_range(key, start=start, length=size))
            except GenericError, ValueError:
                # An empty range, and one past the end, count as errors.
                if size and start < self._objects.head(key)["size"]:
                    raise
                return b""

    def put(self, name: str, file: Path, *, durable: bool = False) -> None:
        key = self._key(name)
        part_size = max(_PART_SIZE, file.stat().st_size // _MAX_PARTS + 1)
        with self._translated(key):
            self._objects.put(key, file, chunk_size=part_size, max_concurrency=4)
        file.unlink()

    def list(self, folder: str) -> dict[str, Entry]:
        top = self._key(folder)
        prefix = top and f"{top}/"
        with self._translated(top):
            entries = {
                found["path"].removeprefix(prefix): Entry(
                    found["size"], found["last_modified"].timestamp()
                )
                for page in self._objects.list(top or None, chunk_size=1000)
                for found in page
                if found["path"].startswith(prefix)
            }
        # Consoles and Hadoop mark a folder with an empty object, which is not a file.
        folders = {name[: slash.start()] for name in entries for slash in re.finditer("/", name)}
        return {name: entry for name, entry in entries.items() if entry.size or name not in folders}

    def remove(self, name: str) -> None:
        key = self._key(name)
        below = [self._key(f"{name}/{inside}") for inside in self.list(name)]
        with suppress(FileNotFoundError), self._translated(key):
            self._objects.delete([*below, key] if key else below)

    def _key(self, name: str) -> str:
        return "/".join(filter(None, f"{self._root}/{name}".split("/")))

    @contextmanager
    def _translated(self, key: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError as error:
            raise FileNotFoundError(f"{self._bucket}/{key}: {self._summary(error)}") from None
        except (PermissionDeniedError, UnauthenticatedError) as error:
            raise PermissionError(f"{self._bucket}/{key}: {self._summary(error)}") from None
        except (BaseError, ValueError, OSError) as error:
            raise OSError(f"{self._bucket}/{key}: {self._summary(error)}") from None

    def _summary(self, error: Exception) -> str:
        text = str(error).partition("\n\nDebug source")[0]
        # After the code and the message, S3's refusals quote the signed request, token and all.
        text = re.sub(r"(?s)<\?xml.*?<Code>(.*?)</Code>\s*<Message>([^<\n]*).*", r"\1: \2", text)
        if "builder error" in text and " http://" in text:
            text = "its endpoint has no TLS, which needs the option allow_http"
        return without_secrets(text, self._secrets)


@cache
def open_objects(bucket: str, root: str, settings: tuple[tuple[str, str], ...]) -> ObjectStore:
    """Remembered, so that the children of a warm parent find the client ready."""
    return ObjectStore(bucket, root, dict(settings))
