"""From what a phase took on samples of three sizes, to what it will take on the whole input."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

from chrysaor.planning.model import Stage

_DISTINCT = 1.5  # Sizes that differ by less say more about noise than about growth.
_NEGLIGIBLE_BYTES = 64_000  # A task that reads less is all overhead.
_NEARLY_LINEAR = 0.85


@dataclass(frozen=True)
class Trial:
    """One phase, run on one sample. All figures are sums over its tasks."""

    tasks: int
    input_bytes: float
    output_bytes: float
    seconds: float
    cpu_seconds: float

    @property
    def task_bytes(self) -> float:
        return self.input_bytes / self.tasks


@dataclass(frozen=True)
class Trials:
    tiny: Trial  # Shows what a task costs whatever it reads.
    half: Trial  # Shows how the output grows.
    full: Trial

    def scaled(self, kind: str, tasks: int, input_bytes: float) -> Stage:
        return Stage(
            kind,
            tasks,
            self._per_task(lambda trial: trial.seconds, input_bytes / tasks),
            self._per_task(lambda trial: trial.cpu_seconds, input_bytes / tasks),
            self._output(kind, input_bytes),
        )

    def _per_task(self, seconds_of: Callable[[Trial], float], task_bytes: float) -> float:
        """On the line through the tiny sample and the full one."""
        tiny, full = self.tiny, self.full
        short, long = seconds_of(tiny) / tiny.tasks, seconds_of(full) / full.tasks
        if full.task_bytes <= _DISTINCT * tiny.task_bytes:
            return long * max(task_bytes / max(full.task_bytes, _NEGLIGIBLE_BYTES), 1)
        slope = max(long - short, 0) / (full.task_bytes - tiny.task_bytes)
        overhead = max(long - slope * full.task_bytes, 0)
        return overhead + (long - overhead) * task_bytes / full.task_bytes

    def _output(self, kind: str, input_bytes: float) -> float:
        """A reducer's output grows with the distinct keys, and those with a power of the input."""
        half, full, power = self.half, self.full, 1.0
        if kind == "reduce" and full.input_bytes > _DISTINCT * half.input_bytes > 0:
            growth = max(full.output_bytes / max(half.output_bytes, 1), 1)
            power = log(growth, full.input_bytes / half.input_bytes)
            power = 1 if power > _NEARLY_LINEAR else power
        return float(full.output_bytes * (max(input_bytes, 1) / max(full.input_bytes, 1)) ** power)
