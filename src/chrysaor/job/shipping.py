"""Finds what must travel with a job: its own modules, its side files, and the packages it needs."""

import ast
import os
import sys
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from chrysaor.errors import UsageError
from chrysaor.sizes import MB, format_size
from chrysaor.task.faults import is_library

MAX_PROGRAM_SIZE = 200 * MB  # Every task unpacks it.

_IN_EVERY_WORKER = frozenset({*sys.stdlib_module_names, "chrysaor", "__main__"})
_NOT_IN_TASKS = ("__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING")


class Shipment:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.packages: set[str] = set()
        self.sources: list[Path] = []
        self._size = 0

    def add_source(self, path: Path, root: Path) -> None:
        """A Python file, and whatever it imports from the folder `root`."""
        name = path.relative_to(root).as_posix()
        if name in self.files:
            return
        self._add(name, path)
        try:
            tree = ast.parse(self.files[name])
        except SyntaxError:
            return  # Whoever imports it will say so.
        for module in _imports(tree):
            self.add_module(module, root)

    def add_module(self, module: str, root: Path) -> None:
        top = module.partition(".")[0]
        if (file := root / f"{top}.py").is_file():
            self.add_source(file, root)
        elif (root / top / "__init__.py").is_file() or _is_bare_package(top, root):
            for file in _files_below(root / top, "*.py") if top != "chrysaor" else ():
                self.add_source(file, root)
        else:
            self._need(module)

    def add_import(self, module: str) -> None:
        """A module that is found as this process would find it."""
        top = module.partition(".")[0]
        spec = None if top in _IN_EVERY_WORKER else PathFinder.find_spec(top)
        place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
        if place and not is_library(place):
            self.add_module(module, Path(place).absolute().parent)
        else:
            self._need(module)

    def _need(self, module: str) -> None:
        top = module.partition(".")[0]
        if top not in _IN_EVERY_WORKER and _exists(top):
            self.packages.add(module)

    def add_side_files(self, names: Iterable[str | os.PathLike[str]], folder: Path) -> None:
        """A task finds each under its relative name, or else under its last component."""
        for name in map(Path, names):
            path = folder / name
            if not path.exists():
                raise UsageError(f"the job's side file {path} does not exist")
            inside = Path(path.resolve().name) if name.is_absolute() or ".." in name.parts else name
            self.add_as(inside, path)

    def add_as(self, inside: Path, path: Path) -> None:
        """A file or a folder, which a task finds at `inside`."""
        for file in _files_below(path, "*") if path.is_dir() else [path]:
            self._add((inside / file.relative_to(path)).as_posix(), file)

    def _add(self, name: str, path: Path) -> None:
        self._size += path.stat().st_size
        if self._size > MAX_PROGRAM_SIZE:
            raise UsageError(
                f"with {path}, the job's files pass {format_size(MAX_PROGRAM_SIZE)}; make large "
                "files an input, or install them in the clouds"
            )
        content = path.read_bytes()
        self.sources.append(path)
        if self.files.setdefault(name, content) != content:
            raise UsageError(f"two different files would both be shipped as {name}")


def _files_below(folder: Path, pattern: str) -> list[Path]:
    """Hidden files are left out, since that is where people keep secrets."""
    return [
        path
        for path in sorted(folder.rglob(pattern))
        if path.is_file()
        and not any(
            part.startswith((".", "__pycache__")) for part in path.relative_to(folder).parts
        )
    ]


def _exists(module: str) -> bool:
    return module in sys.modules or find_spec(module) is not None


def _is_bare_package(name: str, root: Path) -> bool:
    """A folder without `__init__.py` is imported only if nothing else has its name."""
    if not (root / name).is_dir():
        return False
    spec = find_spec(name)
    return spec is None or spec.origin is None


def _imports(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Import():
            yield from (alias.name for alias in node.names)
        case ast.ImportFrom(level=0, module=str(module)):
            yield module
        case ast.If() if ast.unparse(node.test) in _NOT_IN_TASKS:
            node = ast.Module(node.orelse, [])
    for child in ast.iter_child_nodes(node):
        yield from _imports(child)
