"""Pickles a job that was made in a script or a notebook, lambdas and closures included."""

import dis
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from chrysaor.errors import UsageError
from chrysaor.job.shipping import Shipment
from chrysaor.task.faults import is_library


def pickle_job(job: object, shipment: Shipment) -> bytes:
    """The user's own modules go by value, so tasks see them as they are now, not as on disk."""
    buffer = io.BytesIO()
    with ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            if name not in registered and _is_the_users(name, module):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler = _Pickler(buffer)
        try:
            pickler.dump(job)
        except Exception as error:
            raise UsageError(
                f"the job cannot be sent to the clouds: {error}. Open files, locks and "
                "connections inside the task, such as in the __init__ of a mapper class"
            ) from error
    for name in sorted(pickler.by_name):
        shipment.add_module(name, _root_of(name))
    return buffer.getvalue()


def _is_the_users(name: str, module: object) -> bool:
    if not isinstance(module, ModuleType) or name.partition(".")[0] in ("chrysaor", "__main__"):
        return False
    file = vars(module).get("__file__")
    is_source = isinstance(file, str) and file.endswith(".py") and not is_library(file)
    return is_source and module.__name__ == name


def _root_of(name: str) -> Path:
    """The folder from which a module of the user's is imported, or one that has no module."""
    top = name.partition(".")[0]
    folders = (Path(entry).absolute() for entry in sys.path)
    own = (folder for folder in folders if not is_library(f"{folder}/"))
    return next((f for f in own if (f / f"{top}.py").exists() or (f / top).is_dir()), Path("/dev"))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes each module that a task will have to import."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.by_name: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if isinstance(value, CodeType):
            self.by_name.update(_imported_in(value))
        elif isinstance(value, ModuleType):
            if not _is_the_users(value.__name__, value):
                self.by_name.add(value.__name__)
        elif reduced is NotImplemented and callable(value) and hasattr(value, "__qualname__"):
            self.by_name.add(getattr(value, "__module__", None) or "builtins")
        return reduced


def _imported_in(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME" and instruction.argval:
            yield instruction.argval
