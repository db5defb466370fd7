"""Follows a receipt from its input to its parts: each task must read what those before it wrote."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from chrysaor.audit.opening import refuted
from chrysaor.digests import canonical, digest, digest_of
from chrysaor.formats.base import Piece
from chrysaor.proxy.receipt import Predicate, Statement, Subject, VotedPhase, VotedTask
from chrysaor.task.blob import index_entry
from chrysaor.task.spec import Blob, Output, Plan

type Tasks = Sequence[VotedTask]

_FIRST_PART = re.compile(r"(part-(?:[a-z]-)?)00000((?:\.[a-z0-9]{1,20}){0,3})")


@dataclass(frozen=True)
class Step:
    samples: Tasks
    maps: Tasks
    reduces: Tasks

    @property
    def last(self) -> Tasks:
        return self.reduces or self.maps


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
    stored = [phase for phase in predicate.phases if phase.name.startswith("dataset:")]
    ran = deque(p.tasks for p in predicate.phases if not p.name.startswith("dataset:"))
    tasks = [voted for phase in ran for voted in phase]
    lists, surveys = _take(ran, "list", 0), _take(ran, "survey", 0)
    steps: list[Step] = []
    while ran or not steps:
        steps.append(Step(*(_take(ran, kind, len(steps)) for kind in ("sample", "map", "reduce"))))
        if not steps[-1].maps:
            raise refuted(f"the map tasks of step {len(steps)} are missing")
    earlier = [voted for phase in stored for voted in phase.tasks]
    for number, step in enumerate(steps):
        _check_step(number, step, earlier)
        earlier = list(step.last)
    _check_replicas(lists, surveys, steps[0].maps)
    reads = [(v.task.source, v.task.pieces, v.task.outputs) for v in steps[0].maps]
    plan = Plan(predicate.f, predicate.t, len(steps), digest_of(reads))
    _check_belonging(tasks, predicate, plan)
    _check_subjects(statement.subject, steps[-1].last)
    counted = [voted for voted in tasks if voted.task.phase != "sample"]
    _check_counters(counted, predicate)
    return Chain(plan, stored, steps, sum(len(voted.manifest.skipped) for voted in counted))


def outputs_of(tasks: Iterable[VotedTask]) -> list[Output]:
    return [voted.manifest.output for voted in tasks]


def _take(phases: deque[list[VotedTask]], kind: str, step: int) -> Tasks:
    is_next = phases and (phases[0][0].task.phase, phases[0][0].task.step) == (kind, step)
    return phases.popleft() if is_next else ()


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
        if voted.segments and _output(voted.segments) != manifest.result:
            raise refuted(f"the index of {task.label} is not the one in its manifest")


def _output(segments: Sequence[tuple[int, str]]) -> Output:
    index = b"".join(index_entry(*segment) for segment in segments)
    return Output(digest(index), len(segments), len(index) + sum(size for size, _ in segments))


def _check_step(number: int, step: Step, earlier: Tasks) -> None:
    maps, name = [voted.task for voted in step.maps], f"step {number + 1}"
    outputs = [output for task in maps for output in task.outputs]
    if outputs != outputs_of(earlier) or (number and any(task.pieces for task in maps)):
        raise refuted(f"{name} did not read exactly what was written before it")
    if any(task.partitions != len(step.reduces) for task in maps):
        raise refuted(f"{name} does not have one reduce task for each partition")
    if any(voted.task.writes != step.last[0].task.writes for voted in step.last):
        raise refuted(f"the tasks that end {name} wrote different kinds of output")
    listed = canonical(outputs_of(step.maps))
    shuffle = Blob(digest(listed), len(listed))
    for voted in step.reduces:
        if voted.task.shuffle != shuffle:
            raise refuted(f"{voted.task.label} did not read exactly the listed map outputs")
    samples = tuple(outputs_of(step.samples))
    if any(task.samples != samples for task in maps):
        raise refuted(f"{name} was not partitioned by its own samples")
    read = {*outputs, *(piece for task in maps for piece in task.pieces)}
    for voted in step.samples:
        if not read.issuperset((*voted.task.pieces, *voted.task.outputs)):
            raise refuted(f"{voted.task.label} sampled something other than the input")


def _check_replicas(lists: Tasks, surveys: Tasks, maps: Tasks) -> None:
    """Every file that the clouds listed was surveyed, and every piece that they found was read."""
    files: defaultdict[str | None, deque[object]] = defaultdict(deque)
    pieces: defaultdict[tuple[str, str | None], deque[Piece]] = defaultdict(deque)
    for voted in maps:
        if voted.replica is not None:
            pieces[voted.task.source, voted.replica] += voted.task.pieces
    for voted in surveys:
        files[voted.replica] += voted.task.files
        _take_findings(voted, pieces[voted.task.source, voted.replica])
    for voted in lists:
        _take_findings(voted, files[voted.task.source])
    if any(files.values()) or any(pieces.values()):
        raise refuted("the job read more of a replica than the clouds found in it")


def _take_findings[T](voted: VotedTask, used: deque[T]) -> None:
    """Its output is a JSON list, which must be what comes next in `used`."""
    items, size = [], _output([(len(b"["), digest(b""))]).size
    while used and size < voted.manifest.output.size - 1:
        items.append(used.popleft())
        size += len(canonical(items[-1])) + 1
    listed = canonical(items)
    if _output([(len(listed), digest(listed))]) != voted.manifest.output:
        raise refuted(f"the job did not read what {voted.task.label} found")


def _check_belonging(tasks: Tasks, predicate: Predicate, plan: Plan) -> None:
    planned = digest_of(plan)
    for task in (voted.task for voted in tasks if voted.task.phase != "list"):
        if not task.program or task.program.digest != predicate.program:
            raise refuted(f"{task.label} ran another program")
        if task.phase != "survey" and task.plan != planned:
            raise refuted(f"{task.label} belongs to a run with other input, steps, f or t")


def _check_subjects(subjects: Sequence[Subject], last: Tasks) -> None:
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
