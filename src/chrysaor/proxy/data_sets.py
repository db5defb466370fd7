"""Data sets: verified results that stay in the clouds. The proxy keeps only their manifests."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, override

import msgspec
from msgspec import Struct

from chrysaor.errors import InputError, UsageError
from chrysaor.home import home, write_atomically
from chrysaor.protocol.events import Rules
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.delivery import Destination
from chrysaor.proxy.inputs import DATA_SET
from chrysaor.proxy.ledger import still_stands
from chrysaor.proxy.phase import Phase, Verified
from chrysaor.proxy.steps import Finale
from chrysaor.task.attempt import DATA_SETS
from chrysaor.task.spec import Task

FORMAT = 1


class Record(Struct, frozen=True):
    format: int
    area: str
    tasks: list[Task]
    results: list[Verified]
    receipt: msgspec.Raw

    @property
    def holders(self) -> set[str]:
        return {cloud for result in self.results for cloud in result.holders}


def record_path(name: str) -> Path:
    if not re.fullmatch(r"\w[\w.-]{0,99}", name, re.ASCII):
        raise UsageError(f"a data set's name has only letters, digits and _.- unlike {name!r}")
    return home("datasets") / f"{name}.json"


def data_set_names() -> list[str]:
    return sorted(path.stem for path in home("datasets").glob("[!.]*.json"))


def read_record(name: str) -> Record | None:
    path = record_path(name)
    try:
        record = msgspec.json.decode(path.read_bytes(), type=Record)
    except FileNotFoundError:
        return None
    except ValueError as error:
        raise InputError(f"{path} is damaged, or from a later Chrysaor: {error}") from None
    if record.format > FORMAT:
        raise InputError(f"{path} has format {record.format}; upgrade Chrysaor to read it")
    return record


def _unknown(name: str) -> InputError:
    known = ", ".join(data_set_names()) or "none"
    return InputError(f"there is no {DATA_SET}{name}; the data sets here are: {known}")


def forget(names: Sequence[str]) -> None:
    """Without its record, a data set's area is one more that `clean` removes."""
    for name in names:
        if not record_path(name).exists():
            raise _unknown(name)
    for name in names:
        record_path(name).unlink(missing_ok=True)


def stored_phase(name: str, rules: Rules, clouds: Sequence[Cloud]) -> Phase:
    if not (record := read_record(name)):
        raise _unknown(name)
    if not all(still_stands(result, rules, clouds) for result in record.results):
        raise InputError(
            f"{DATA_SET}{name} was voted on by {', '.join(sorted(record.holders))}, which is no "
            f"quorum of this run's clouds at f={rules.f}, t={rules.t}"
        )
    results = dict(enumerate(record.results))
    return Phase(
        f"{DATA_SET}{name}", record.tasks, area=record.area, is_stored=True, results=results
    )


class DataSet(Destination):
    def __init__(self, name: str, *, overwrite: bool) -> None:
        super().__init__(overwrite=overwrite)
        self.name, self._short_name = f"{DATA_SET}{name}", name
        self._areas: dict[str, Iterable[str]] = {}

    @override
    def __enter__(self) -> Self:
        if old := read_record(self._short_name):
            if not self._overwrite:
                raise self._taken(self.name)
            self._areas[old.area] = old.holders
        return self

    @override
    def finale(self, run: str, part_name: str) -> Finale:
        area = f"{DATA_SETS}/{run}"
        self._areas.setdefault(area, ())
        return Finale(("pairs",), area)

    @override
    def publish(self, last: Phase, receipt: bytes) -> None:
        assert last.area is not None
        results = [last.results[number] for number in range(len(last.tasks))]
        record = Record(FORMAT, last.area, last.tasks, results, msgspec.Raw(receipt))
        write_atomically(record_path(self._short_name), msgspec.json.encode(record))

    @override
    def obsolete(self) -> dict[str, Iterable[str]]:
        current = read_record(self._short_name)
        return {a: who for a, who in self._areas.items() if not current or a != current.area}
