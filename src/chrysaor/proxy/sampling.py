"""Runs a job on three small samples, and scales what that took up to the whole input.

Files on the proxy's side are sampled on the proxy's machine, so no cloud gets a byte of them.
Input that only the clouds have is sampled in the first eligible cloud that answers.
"""

import asyncio
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from math import ceil
from pathlib import Path

import msgspec

from chrysaor.errors import NoQuorumError
from chrysaor.home import home
from chrysaor.planning.model import Stage, Work
from chrysaor.planning.scaling import Trial, Trials
from chrysaor.protocol.events import Rules
from chrysaor.proxy import replicas, specimens
from chrysaor.proxy.config import Cloud, CloudConfig
from chrysaor.proxy.driver import Driver, Session
from chrysaor.proxy.journal import new_run_id
from chrysaor.proxy.link import OutageError
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.report import Execution
from chrysaor.proxy.run import Run
from chrysaor.proxy.specimens import Specimen
from chrysaor.proxy.steps import (
    SAMPLED,
    Finale,
    Split,
    Writes,
    lay_out,
    reducers_for,
    split_size_for,
)
from chrysaor.proxy.whole_job import Replica
from chrysaor.proxy.workload import StepShape
from chrysaor.scratch import Scratch
from chrysaor.sizes import KB, MB
from chrysaor.task.spec import phase_label

_HERE = "this.machine"  # No cloud in clouds.toml can have this name.
_SHARE = 1 / 16  # Of the input, at most, for one map task of the sample.
_TINY, _LARGEST = 256 * KB, 32 * MB
_LONGEST_TASK_SECONDS = 10
_MOST_REDUCERS = 32
_FILES_SURVEYED, _BYTES_SURVEYED = 1000, 64 * MB
_TELLING_BYTES = 4 * MB  # Delivering less says nothing about its speed.

type _Findings = dict[str, Trial]  # By the name of the phase.


async def measure(run: Run, writes: Writes) -> Work:
    """It raises what a real run would, if the job fails on the sample."""
    options = replace(run.options, inject=())
    with closing(Scratch(home("tmp"))) as scratch:
        if run.inputs.replicas or run.inputs.data_sets:
            *others, last = (cloud.name for cloud in run.clouds)
            anew = partial(Run, run.workload, run.inputs, options)
            for name in others:
                with suppress(NoQuorumError):
                    return await _Sampler(anew(), writes, scratch.path).measure(name)
            return await _Sampler(anew(), writes, scratch.path).measure(last)
        config = CloudConfig(
            engine_options={"workers": 1},
            store=str(scratch.path / "store"),
            scratch=str(scratch.path / "scratch"),
        )
        options = replace(options, f=0, t=0, only=(), prefer=None)
        here = Run(run.workload, run.inputs, options, clouds=[Cloud(_HERE, config)])
        return await _Sampler(here, writes, scratch.path).measure(_HERE)


class _Sampler:
    def __init__(self, run: Run, writes: Writes, folder: Path) -> None:
        self._run, self._finale, self._folder = run, Finale(writes), folder
        self._timeline = run.tracker.report.timeline
        self._last: Phase | None = None

    async def measure(self, cloud: str) -> Work:
        run, cpu_before = self._run, time.process_time()
        inputs = await asyncio.to_thread(specimens.of_local_files, run.files)
        cut_seconds = (time.process_time() - cpu_before) * run.files.size / (run.files.hashed or 1)
        work = Work((), run.workload.blob.size, cut_seconds)
        async with run.session(new_run_id()) as session:
            try:
                began = time.monotonic()
                await session.fleet.checked_connection(cloud)
                start_seconds, cpu_before = time.monotonic() - began, _cpu_of_children()
                surveys, replicated = await self._survey(session, cloud)
                inputs += replicated
                inputs += [specimens.of_data_set(*each, run.options, cloud) for each in run.stored]
                stages = _scaled(run, inputs, await self._try_sizes(session, cloud, inputs))
                work = msgspec.structs.replace(work, stages=(*surveys, *stages))
                if cloud == _HERE and (rate := await self._delivery_rate(session)):
                    work = msgspec.structs.replace(work, pipe_bytes_per_second=rate)
            except OutageError as error:
                raise NoQuorumError(f"cloud {cloud} cannot run the sample: {error}") from None
            finally:
                await session.fleet.discard([session.fleet.area])
        if cloud == _HERE:  # Its processes have ended, and what was not tasks was starting.
            tasks_cpu = sum(execution.cpu_seconds for execution in self._timeline)
            start_seconds = max(_cpu_of_children() - cpu_before - tasks_cpu, 0)
        return msgspec.structs.replace(work, start_seconds=start_seconds)

    async def _survey(self, session: Session, cloud: str) -> tuple[list[Stage], list[Specimen]]:
        """List the replicas, and cut a few of their files."""
        run, mark = self._run, len(self._timeline)
        if not run.inputs.replicas:
            return [], []
        async with Driver(session, Rules(0, 0, 0, run.options.task_timeout), [cloud]) as driver:
            listed = await replicas.list_replicas(run.inputs.replicas, driver.run)
            size, few = replicas.size_of(listed), {k: _few(files) for k, files in listed.items()}
            split_size = split_size_for(size, run.options)
            splits = await replicas.cut_replicas(few, split_size, run.workload, driver.run)
        found = []
        for key, files in listed.items():
            units = specimens.units_of(s for s in splits if (s.source, s.replica) == key)
            found.append(specimens.estimated(units, list(files.values()), split_size))
        listing = _trial(self._timeline[mark:], "list", 0, 0)
        survey = _trial(self._timeline[mark:], "survey", replicas.size_of(few), 0)
        surveys = sum(len(list(replicas.grouped(files))) for files in listed.values())
        return [
            Trials(listing, listing, listing).scaled("list", listing.tasks, 0),
            Trials(survey, survey, survey).scaled("survey", surveys, size),
        ], found

    async def _try_sizes(
        self, session: Session, cloud: str, inputs: Sequence[Specimen]
    ) -> dict[str, Trials]:
        """A tiny map task, then one as large as the real ones if that is quick, and then two."""
        tried: dict[tuple[Split, ...], _Findings] = {}

        async def attempt(splits: Sequence[Split]) -> _Findings:
            if (key := tuple(splits)) not in tried:
                tried[key] = await self._try(session, cloud, inputs, splits)
            return tried[key]

        sizes = [(each, min(each.size / each.tasks, each.size * _SHARE)) for each in inputs]
        tiny = await attempt([each.splits(1, min(size / 8, _TINY))[0] for each, size in sizes])
        affordable = tiny["map"].input_bytes * _LONGEST_TASK_SECONDS / (tiny["map"].seconds or 1)
        largest = min(max(affordable, 2 * tiny["map"].task_bytes), _LARGEST)
        count = 2 if tiny["map"].seconds < _LONGEST_TASK_SECONDS else 1
        pairs = [each.splits(count, min(size, largest)) for each, size in sizes]
        half = await attempt([pair[0] for pair in pairs])
        full = await attempt([split for pair in pairs for split in pair])
        return {name: Trials(tiny[name], half[name], full[name]) for name in full}

    async def _try(
        self, session: Session, cloud: str, inputs: Sequence[Specimen], splits: Sequence[Split]
    ) -> _Findings:
        workload, options, mark = self._run.workload, self._run.options, len(self._timeline)
        size = ceil(sum(each.size for each in inputs))
        steps: list[StepShape] = []
        for shape in workload.steps:  # A partitioner may count on the number that it was promised.
            fixed = shape.reducers or options.reducers or _MOST_REDUCERS + 1
            some = 2 if steps else min(reducers_for(shape, size, options), 2)
            steps.append(replace(shape, reducers=fixed if fixed <= _MOST_REDUCERS else some))
        layout = partial(lay_out, replace(workload, steps=steps), splits, options, self._finale)
        await (replica := Replica(cloud)).run(session, layout, options.task_timeout)
        self._last = replica.phases[-1]
        return {
            phase.name: _trial(self._timeline[mark:], phase.name, _read(phase), _written(phase))
            for phase in replica.phases
            if not phase.is_stored
        }

    async def _delivery_rate(self, session: Session) -> float | None:
        assert self._last is not None
        if (size := _written(self._last)) < _TELLING_BYTES:
            return None
        cpu_before = time.process_time()
        await self._run.fetch(session, self._last, lambda n: [self._folder / f"part-{n}"])
        return size / (time.process_time() - cpu_before)


def _scaled(run: Run, inputs: Sequence[Specimen], trials: dict[str, Trials]) -> Iterator[Stage]:
    """The phases of `lay_out`, each fed by the one before."""
    size, tasks = sum(each.size for each in inputs), sum(each.tasks for each in inputs)
    sampled = [min(each.size, SAMPLED * each.unit_size) for each in inputs]
    for step, shape in enumerate(run.workload.steps):
        reducers = reducers_for(shape, ceil(size), run.options)
        if (sampling := trials.get(phase_label(step, "sample"))) and reducers > 1:
            yield sampling.scaled("sample", len(sampled), sum(sampled))
        yield (last := trials[phase_label(step, "map")].scaled("map", tasks, size))
        if shape.reduces:
            reducing = trials[phase_label(step, "reduce")]
            yield (last := reducing.scaled("reduce", reducers, last.output_bytes))
        size, each_size = last.output_bytes, max(last.output_bytes / last.tasks, 1)
        if shaping := trials.get(phase_label(step, "shape")):
            yield shaping.scaled("shape", 1, shaping.full.input_bytes)  # It reads only headers.
            yield trials[phase_label(step, "write")].scaled("write", last.tasks, size)
        tasks = ceil(last.tasks / max(split_size_for(ceil(size), run.options) // each_size, 1))
        sampled = [min(size, SAMPLED * each_size)]


def _trial(executions: Sequence[Execution], phase: str, read: int, written: int) -> Trial:
    own = [each for each in executions if each.phase == phase and each.vote]
    seconds, cpu_seconds = sum(e.seconds for e in own), sum(e.cpu_seconds for e in own)
    return Trial(len(own), read, written, seconds, cpu_seconds)


def _read(phase: Phase) -> int:
    if phase.shuffles:
        return _written(phase.shuffles)
    pieces = sum(Split(pieces=task.pieces).size for task in phase.tasks)
    return pieces + sum(output.size for task in phase.tasks for output in task.outputs)


def _written(phase: Phase) -> int:
    return sum(output.size for output in phase.outputs)


def _few(files: dict[str, int]) -> dict[str, int]:
    few: dict[str, int] = {}
    for name in specimens.shuffled(files)[:_FILES_SURVEYED]:
        if sum(few.values()) < _BYTES_SURVEYED:
            few[name] = files[name]
    return few


def _cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system
