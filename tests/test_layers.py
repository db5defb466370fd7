"""Which package may import which. docs/design.md gives the reasons."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(find_spec("chrysaor").origin).parent
BASICS = {"digests", "errors", "home", "locks", "scratch", "signing", "sizes", "text"}

# From the bottom up. A layer may import itself, the basics, and those before it.
LAYERS = [
    {"formats", "stores"},
    {"agg", "job", "outputs", "task"},
    {"cloud"},
    {"protocol"},
    {"planning"},
    {"proxy"},
    {"audit", "here", "result"},
    {"hadoop"},
    {"__init__", "__main__", "api", "launching", "ui"},
]
UPWARD = {
    "job/model.py": {"api", "result"},  # For `Job.run`.
    "proxy/python_jobs.py": {"hadoop"},  # A job's file may turn out to be an mrjob script.
    "hadoop/jar/driver.py": {"launching"},  # Each job that a driver submits is a run.
}
PURE = {"bisect", "collections", "dataclasses", "enum", "functools", "heapq", "itertools", "math"}
PURE |= {"msgspec", "operator", "typing"}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def own_imports(path):
    return {name.split(".")[1] for name in imports(path) if name.startswith("chrysaor.")}


@pytest.mark.parametrize("package", sorted({path.stem for path in ROOT.glob("[!_]*")} - {"py"}))
def test_a_package_imports_nothing_above_it(package):
    allowed = set(BASICS)
    for layer in LAYERS:
        if package not in allowed:
            allowed |= layer
    assert package in allowed, "give it a layer"
    for path in (*ROOT.glob(f"{package}.py"), *ROOT.glob(f"{package}/**/*.py")):
        name = path.relative_to(ROOT).as_posix()
        if not name.startswith("job/apps/"):
            assert own_imports(path) - allowed == UPWARD.get(name, set()), name


@pytest.mark.parametrize("package", ["protocol", "planning"])
def test_the_core_has_no_io_clock_or_randomness(package):
    for path in ROOT.glob(f"{package}/*.py"):
        assert {name.split(".")[0] for name in imports(path)} <= {*PURE, "chrysaor"}, path.name
        assert own_imports(path) <= {package, "protocol", "sizes"}, path.name


def test_the_bundled_jobs_use_only_the_public_names():
    for path in ROOT.glob("job/apps/[!_]*.py"):
        assert own_imports(path) <= {"Job", "agg", "batch", "count", "param", "source"}, path.name


def test_only_the_tasks_side_unpickles():
    """What is pickled goes from the proxy to the clouds, and never back."""
    loaders = {
        path.relative_to(ROOT).as_posix()
        for path in ROOT.rglob("*.py")
        if re.search(r"pickle\.load|Unpickler|\b(eval|exec)\(", path.read_text())
    }
    assert loaders == {"job/loading.py"}
