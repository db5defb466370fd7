"""Fault drills: which attempts are told to go wrong. The damage itself is done in the cloud."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import cast, get_args

from chrysaor.errors import UsageError
from chrysaor.task.attempt import Drill
from chrysaor.task.spec import Task
from chrysaor.text import suggestion

_KINDS = get_args(Drill.__value__)
_TASKS = re.compile(r"(\d+\.)?(map|reduce|sample|list|survey)(-\d+)?")


@dataclass
class _Order:
    text: str
    kind: Drill
    cloud: str
    tasks: str
    has_fired: bool = False

    def covers(self, cloud: str, task: Task) -> bool:
        if cloud != self.cloud or (self.kind == "flip" and self.has_fired):
            return False
        return self.tasks in ("", task.phase, task.label, task.label.rpartition("-")[0])


class Drills:
    def __init__(self, texts: Iterable[str], clouds: Sequence[str]) -> None:
        self._orders = [_parse(text, clouds) for text in texts]

    def assign(self, cloud: str, task: Task) -> Drill | None:
        for order in self._orders:
            if order.covers(cloud, task):
                order.has_fired = True
                return order.kind
        return None

    def unfired(self) -> list[str]:
        return [order.text for order in self._orders if not order.has_fired]


def _parse(text: str, clouds: Sequence[str]) -> _Order:
    kind, _, rest = text.partition(":")
    cloud, _, tasks = rest.partition(":")
    if kind not in _KINDS:
        raise UsageError(f"--inject {text}: there is no such drill; {suggestion(kind, _KINDS)}")
    if cloud not in clouds:
        raise UsageError(
            f"--inject {text}: name a cloud, as in {kind}:{clouds[0]}; "
            f"the clouds are {', '.join(clouds)}"
        )
    if tasks and not _TASKS.fullmatch(tasks):
        raise UsageError(f"--inject {text}: a task is written as map-3, reduce-0, map or reduce")
    return _Order(text, cast(Drill, kind), cloud, tasks.removeprefix("1."))
