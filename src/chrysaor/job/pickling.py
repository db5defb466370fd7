"""Pickles a job that was made in a script or a notebook, lambdas and closures included."""

import dis
import io
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from types import CodeType, ModuleType
from typing import Any

import cloudpickle

from chrysaor.errors import UsageError
from chrysaor.job.shipping import Shipment
from chrysaor.task.faults import is_library
from chrysaor.task.values import record_classes


def pickle_job(job: object, shipment: Shipment) -> bytes:
    buffer = io.BytesIO()
    pickler = _Pickler(buffer)
    with _own_modules_by_value():
        try:
            pickler.dump(job)
        except Exception as error:
            raise UsageError(
                f"the job cannot be sent to the clouds: {error}. Open files, locks and "
                "connections inside the task, such as in the __init__ of a mapper class"
            ) from error
    for name in sorted(pickler.by_name):
        shipment.add_import(name)
    return buffer.getvalue()


def pickle_classes() -> tuple[bytes, ...]:
    """The caller's dataclasses, enums and named tuples, for a job that reads a data set.

    It may hold instances of any of them, although the job's own code names none.
    """
    newest: dict[tuple[str, str], type] = {}
    for kind in filter(_is_the_callers, record_classes()):
        newest.setdefault((kind.__module__, kind.__qualname__), kind)
    pickles = []
    with _own_modules_by_value():
        for kind in newest.values():
            # If the data does hold this one, the task will name it.
            with suppress(Exception):
                _Pickler(buffer := io.BytesIO()).dump(kind)
                pickles.append(buffer.getvalue())
    return tuple(pickles)


def _is_the_callers(kind: type) -> bool:
    """Whether the script or notebook defines it, or imports it from a module of the user's."""
    if kind.__module__ == "__main__":
        return True
    module = sys.modules.get(kind.__module__)
    return _is_the_users(kind.__module__, module) and any(
        value is kind or value is module for value in vars(sys.modules["__main__"]).values()
    )


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """Tasks see the user's modules as they are now, not as they are on disk."""
    with ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name, module in list(sys.modules.items()):
            if name not in registered and _is_the_users(name, module):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _is_the_users(name: str, module: object) -> bool:
    if not isinstance(module, ModuleType) or name.partition(".")[0] in ("chrysaor", "__main__"):
        return False
    file = vars(module).get("__file__")
    is_source = isinstance(file, str) and file.endswith(".py") and not is_library(file)
    return is_source and module.__name__ == name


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
        elif isinstance(value, type) and isinstance(reduced, tuple) and len(reduced) > 2:
            # The data names a class by this, and cloudpickle would cut it down to `__name__`.
            attributes, _ = reduced[2]
            attributes["__qualname__"] = value.__qualname__
        elif reduced is NotImplemented and callable(value) and hasattr(value, "__qualname__"):
            self.by_name.add(getattr(value, "__module__", None) or "builtins")
        return reduced


def _imported_in(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME" and instruction.argval:
            yield instruction.argval
