"""Digests of what is installed here and could change a task's bytes.

They look at versions and content. File times would not do: a rebuilt container has new times for
the same code, and Nix gives one time to every release.
"""

import sys
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

import chrysaor
from chrysaor.digests import Digest, digest, digest_of

_RUNTIME = ("polars", "pyarrow")


def installation() -> Digest:
    # Importing importlib.metadata would add 30 ms to every run.
    releases = [
        found.name
        for name in _RUNTIME
        for place in _places(name)
        for found in sorted(place.parent.glob(f"{name}-*-info"))
    ]
    return digest_of([chrysaor.__version__, sys.version, releases])


def sources_of(modules: Iterable[str]) -> Digest:
    """Of the packages that a job imports. One that is being edited keeps its version number."""
    packages = sorted({module.partition(".")[0] for module in modules} - set(_RUNTIME))
    files = (
        file
        for package in packages
        for place in _places(package)
        for file in (place, *sorted(place.rglob("*.py")))
    )
    return digest_of([digest(file.read_bytes()) for file in files if file.is_file()])


def _places(package: str) -> Iterator[Path]:
    """Its folders, or its one file."""
    if spec := find_spec(package):
        yield from map(Path, spec.submodule_search_locations or filter(None, [spec.origin]))
