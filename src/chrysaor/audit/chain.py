"""Follows a receipt from its input to its parts: each task must read what those before it wrote.

An honest cloud signs whatever task it is given. So each task is compared, field by field, with
the one that belongs in its place.
"""

import re
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from chrysaor.audit.findings import check_findings
from chrysaor.audit.opening import refuted
from chrysaor.digests import canonical, digest, digest_of
from chrysaor.proxy.inputs import DATA_SET
from chrysaor.proxy.receipt import (
    Predicate,
    Statement,
    Subject,
    Tasks,
    VotedPhase,
    VotedTask,
    listed_subjects,
)
from chrysaor.proxy.steps import Writes
from chrysaor.task.blob import output_of
from chrysaor.task.spec import Blob, Output, Plan, Task

_FIRST_PART = re.compile(r"(part-(?:[a-z]-)?)00000((?:\.[a-z0-9]{1,20}){0,3})")
_COMPLAINTS = {
    "program": "ran another program",
    "plan": "belongs to a run with other input, steps, f or t",
    "outputs": "did not read exactly what was written before it",
    "shuffle": "did not read exactly the outputs of the map tasks",
    "samples": "did not use exactly the samples, or the table's shape, of its step",
    "partitions": "did not write one partition for each reduce task",
    "writes": "wrote the wrong kind of output",
}


@dataclass(frozen=True)
class Step:
    samples: Tasks
    maps: Tasks
    reduces: Tasks
    shapes: Tasks  # Only a step that ends in a table has these two.
    writes: Tasks

    @property
    def last(self) -> Tasks:
        return self.writes or self.reduces or self.maps


@dataclass(frozen=True)
class Chain:
    plan: Plan
    data_sets: list[VotedPhase]
    steps: list[Step]
    skipped: int


def follow(statement: Statement) -> Chain:
    """This looks at no vote. It shows that the manifests, if they are true, make one whole job."""
    predicate = statement.predicate
    for phase in predicate.phases:
        _check_phase(phase)
    stored = [phase for phase in predicate.phases if phase.name.startswith(DATA_SET)]
    ran = deque(phase.tasks for phase in predicate.phases if not phase.name.startswith(DATA_SET))
    counted = [voted for tasks in ran for voted in tasks if voted.task.phase != "sample"]
    lists, surveys, steps = _take(ran, "list", 0), _take(ran, "survey", 0), _take_steps(ran)

    reads = [(v.task.source, v.task.pieces, v.task.outputs) for v in steps[0].maps]
    plan = Plan(predicate.f, predicate.t, len(steps), digest_of(reads), bool(steps[-1].writes))
    program = steps[0].maps[0].task.program
    if not program or program.digest != predicate.program:
        raise refuted("the tasks ran another program than the receipt names")
    if any(voted.task.program != program for voted in surveys):
        raise refuted("the input was surveyed by another program")
    check_findings(lists, surveys, steps[0].maps)
    earlier: Tasks = [voted for phase in stored for voted in phase.tasks]
    for number, step in enumerate(steps):
        writes: Writes = step.last[0].task.writes if step is steps[-1] else ("pairs",)
        _check_step(step, Task("map", program, number, plan=digest_of(plan)), earlier, writes)
        earlier = step.last

    _check_subjects(statement.subject, steps[-1].last)
    _check_counters(counted, predicate)
    return Chain(plan, stored, steps, sum(len(voted.manifest.skipped) for voted in counted))


def outputs_of(tasks: Iterable[VotedTask]) -> tuple[Output, ...]:
    return tuple(voted.manifest.output for voted in tasks)


def _check_phase(phase: VotedPhase) -> None:
    first = phase.tasks[0].task
    for number, voted in enumerate(phase.tasks):
        task, manifest = voted.task, voted.manifest
        if (task.phase, task.step, task.number) != (first.phase, first.step, number):
            raise refuted(f"{task.label} is out of place: a task is missing, repeated or moved")
        if manifest.task != digest_of(task):
            raise refuted(f"the manifest of {task.label} is that of another task")
        if not manifest.result:
            raise refuted(f"{task.label} failed")
        if manifest.falsified:
            raise refuted(f"a fault drill falsified {task.label}")
        if voted.segments and output_of(voted.segments) != manifest.result:
            raise refuted(f"the index of {task.label} is not the one in its manifest")


def _take(phases: deque[list[VotedTask]], kind: str, step: int) -> Tasks:
    is_next = phases and (phases[0][0].task.phase, phases[0][0].task.step) == (kind, step)
    return phases.popleft() if is_next else ()


def _take_steps(phases: deque[list[VotedTask]]) -> list[Step]:
    steps: list[Step] = []
    while phases or not steps:
        kinds = ("sample", "map", "reduce", "shape", "write")
        steps.append(step := Step(*(_take(phases, kind, len(steps)) for kind in kinds)))
        if not step.maps:
            raise refuted(f"the map tasks of step {len(steps)} are missing")
        if (step.shapes or step.writes) and (
            phases or (len(step.shapes), len(step.writes)) != (1, len(step.reduces or step.maps))
        ):
            raise refuted("the tasks that write the table are not all there, or not at the end")
    return steps


def _check_step(step: Step, common: Task, earlier: Tasks, writes: Writes) -> None:
    """`common` has what all of the step's tasks share."""
    if step.writes:
        _check_table(step, common, writes)
        writes = ("part", "pairs")
    listed = canonical(outputs_of(step.maps))
    shuffle = Blob(digest(listed), len(listed))
    for voted in step.reduces:
        _require(voted.task, replace(common, phase="reduce", shuffle=shuffle, writes=writes))

    common = replace(common, partitions=len(step.reduces))
    mapping = replace(common, samples=outputs_of(step.samples))
    for voted in step.maps:
        wanted = _reading_as(voted.task, mapping)
        _require(voted.task, wanted if step.reduces else replace(wanted, writes=writes))
    outputs = tuple(output for voted in step.maps for output in voted.task.outputs)
    if outputs != outputs_of(earlier):
        raise refuted(f"step {common.step + 1} {_COMPLAINTS['outputs']}")

    read = {*outputs, *(piece for voted in step.maps for piece in voted.task.pieces)}
    for voted in step.samples:
        _require(voted.task, _reading_as(voted.task, replace(common, phase="sample")))
        if not read.issuperset((*voted.task.pieces, *voted.task.outputs)):
            raise refuted(f"{voted.task.label} sampled something other than the input")


def _check_table(step: Step, common: Task, writes: Writes) -> None:
    outputs = outputs_of(step.reduces or step.maps)
    _require(step.shapes[0].task, replace(common, phase="shape", outputs=outputs))
    common = replace(common, phase="write", samples=outputs_of(step.shapes), writes=writes)
    for voted, output in zip(step.writes, outputs, strict=True):
        _require(voted.task, replace(common, outputs=(output,)))


def _reading_as(task: Task, wanted: Task) -> Task:
    """The proxy chooses the splits. A task that is given both kinds passes over its pieces."""
    if wanted.step:
        return replace(wanted, outputs=task.outputs)
    pieces = () if task.outputs else task.pieces
    return replace(wanted, source=task.source, pieces=pieces, outputs=task.outputs)


def _require(task: Task, wanted: Task) -> None:
    for field in Task.__struct_fields__:
        if field != "number" and getattr(task, field) != getattr(wanted, field):
            raise refuted(f"{task.label} {_COMPLAINTS.get(field, f'has unexpected {field}')}")


def _check_subjects(subjects: Sequence[Subject], last: Tasks) -> None:
    if last[0].is_listed:
        listings = ((voted.segments, canonical(voted.files)) for voted in last)
        is_voted = all(index[1:] == ((len(text), digest(text)),) for index, text in listings)
        if not is_voted or subjects != listed_subjects(last):
            raise refuted("the receipt's files are not the ones that its last tasks listed")
        if len({subject.name for subject in subjects}) < len(subjects):
            raise refuted("two tasks wrote a file of the same name, so one of the two is lost")
        return
    if not (subjects and (name := _FIRST_PART.fullmatch(subjects[0].name))):
        raise refuted("the receipt's first part is not named like one")
    voted = [
        Subject(f"{name[1]}{number:05d}{name[2]}", {"sha256": each.subject})
        for number, each in enumerate(last)
    ]
    if subjects != voted:
        raise refuted("the receipt's parts are not the ones that its last tasks wrote")


def _check_counters(tasks: Tasks, predicate: Predicate) -> None:
    totals: Counter[str] = Counter()
    for voted in tasks:
        totals.update(voted.manifest.counters)
    if dict(totals) != predicate.counters:
        raise refuted("the receipt's counters are not the ones that were voted on")
