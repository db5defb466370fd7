"""What each task reads and what it was found to produce: enough to compute any output again."""

from collections.abc import Iterable
from typing import NamedTuple

from chrysaor.protocol.events import PhaseAdded, TaskId


class Output(NamedTuple):
    """An accepted result. Size and time are 0 for one that was known before this run."""

    manifest: str
    size: int = 0
    seconds: float = 0  # Until the first vote, with the time spent in the engine's queue.


class Lineage:
    def __init__(self) -> None:
        self.phases: list[PhaseAdded] = []
        self.outputs: dict[TaskId, Output] = {}
        self.seconds_per_task: dict[int, float] = {}  # Of each finished phase that ran here.
        self.segments: dict[int, int] = {}  # How many the outputs of each shuffled phase have.

    def add(self, phase: PhaseAdded) -> int:
        """Record the next phase, and return its number."""
        self.phases.append(phase)
        if phase.shuffles is not None:
            self.segments[phase.shuffles] = phase.tasks
        return len(self.phases) - 1

    def inputs_among(self, task: TaskId, outputs: Iterable[TaskId]) -> list[TaskId]:
        """Those of the outputs that the task really reads, once each."""
        phase = self.phases[task.phase]
        reads = set(phase.reads.get(task.number, ()))
        return [
            output
            for output in dict.fromkeys(outputs)
            if output in reads or (output.phase == phase.shuffles and output in self.outputs)
        ]
