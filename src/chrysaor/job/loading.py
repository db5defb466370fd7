"""Turns a job's file, or its pickle, back into a Job. The proxy and the workers share this."""

import pickle
import sys
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from sysconfig import get_python_version
from types import ModuleType

from msgspec import Struct

from chrysaor.errors import UsageError
from chrysaor.job import context
from chrysaor.job.model import Job

_classes: list[type] = []  # Keeps them alive, to be found by name.


class Pickled(Struct, frozen=True):
    data: bytes
    python: str  # Bytecode is for one minor version.
    classes: tuple[bytes, ...] = ()  # Those whose instances a data set might hold.


class Settings(Struct, frozen=True):
    """The settings of a Python job's program."""

    entry: str | Pickled  # The name of its file, or the Job itself.
    params: bytes  # Pickled. Pickles travel only from the proxy to the clouds, never back.
    encoding: str | None
    skip_limit: int
    output_format: str


def load_file(path: Path) -> Job:
    """Run the file as a module whose siblings can be imported, and take its `job`."""
    # A job called random.py must not stand in for the library that others have imported.
    name = f"{path.stem}_job" if path.stem in sys.stdlib_module_names else path.stem
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    sys.path.insert(0, str(path.parent))
    loader = SourceFileLoader(name, str(path))
    exec(loader.source_to_code(path.read_bytes(), str(path)), vars(module))
    job = vars(module).get("job")
    if not isinstance(job, Job):
        raise UsageError(f"{path.name} defines no job; end it with `job = Job(mapper=...)`")
    return job


def load(settings: Settings, folder: Path) -> Job:
    sys.path.insert(0, str(folder))
    context.current.params = pickle.loads(settings.params)
    if isinstance(settings.entry, str):
        return load_file(folder / settings.entry)
    if settings.entry.python != get_python_version():
        raise ImportError(
            f"Job.run was called in Python {settings.entry.python}, and this worker has "
            f"{get_python_version()}; match them, or put the job in a file for `chrysaor run`"
        )
    for pickled in settings.entry.classes:
        with suppress(ImportError):  # Most of them are not in the data, and so not needed.
            _classes.append(pickle.loads(pickled))
    job: Job = pickle.loads(settings.entry.data)
    return job
