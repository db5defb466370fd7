"""Starts a run and shows its progress. The command line and `Job.run` both come through here."""

import asyncio
import os
import threading
from collections.abc import Coroutine, Mapping, Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any

from chrysaor.errors import UsageError, blaming_the_machine
from chrysaor.job.model import Job
from chrysaor.proxy.config import clouds_for
from chrysaor.proxy.data_sets import DataSet, Record, forget, read_record
from chrysaor.proxy.delivery import Destination, Folder, Objects
from chrysaor.proxy.inputs import DATA_SET, find_inputs
from chrysaor.proxy.inputs import Inputs as FoundInputs
from chrysaor.proxy.journal import new_run_id
from chrysaor.proxy.options import Options, PathLike
from chrysaor.proxy.python_jobs import from_object
from chrysaor.proxy.report import Report
from chrysaor.proxy.reputation import remembered
from chrysaor.proxy.run import Run
from chrysaor.proxy.visits import visit, without_engine
from chrysaor.proxy.workload import Workload
from chrysaor.result import Input, Inputs, Result
from chrysaor.ui.progress import check_report_path, watching


def launch(
    workload: Workload,
    given: Mapping[str, Sequence[str]],
    output: str | None,
    options: Options,
    pairs: Path | None = None,
) -> Report:
    """Run a workload of any kind. `pairs` is a folder that also gets the results as pairs."""
    inputs = find_inputs(given, workload.formats)
    if workload.program.kind != "python" and (inputs.data_sets or str(output).startswith(DATA_SET)):
        raise UsageError("a Hadoop job reads and writes files; data sets hold a Python job's pairs")
    destination = _destination(output, workload, inputs, options, pairs)
    check_report_path(options, output, _own_files(workload, inputs, options))
    return carry_out(Run(workload, inputs, options, output or ""), destination)


def carry_out(run: Run, destination: Destination) -> Report:
    with remembered(run.chooser, run.tracker), watching(run.tracker, run.options):
        wait_for(run.execute(destination))
    return run.tracker.report


def wait_for[T](work: Coroutine[Any, Any, T]) -> T:
    """In a thread of its own, because a notebook's main thread already has an event loop."""
    started: Future[asyncio.Task[Any]] = Future()
    outcome: Future[T] = Future()

    async def main() -> T:
        started.set_result(task := asyncio.create_task(work))
        return await task

    def serve() -> None:
        try:
            outcome.set_result(asyncio.run(main()))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=serve, name="chrysaor", daemon=True).start()
    try:
        with blaming_the_machine():
            return outcome.result()
    finally:
        if not outcome.done():  # Ctrl-C. The clouds are told to stop before it is passed on.
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)
            outcome.exception()


def run_job(job: Job, inputs: Inputs, output: PathLike | None, given: dict[str, Any]) -> Result:
    options = Options.of(given)
    named, target = _named(inputs), None if output is None else os.fspath(output)
    reads_data_set = any(each.startswith(DATA_SET) for some in named.values() for each in some)
    workload = from_object(job, options, reads_data_set=reads_data_set)
    result = Result(target or "")
    result.report = launch(workload, named, target, options, result.folder)
    if result.output.startswith(DATA_SET):
        result.fetch = partial(_fetch, workload, result.output, options)
        result.discard = partial(_discard, result.output.removeprefix(DATA_SET), options)
    return result


def run_job_here(
    job: Job, inputs: Inputs, output: PathLike | None, given: dict[str, Any]
) -> Result:
    from chrysaor.here import run_here  # It needs Polars, which a proxy does without.

    options = Options.of(given | {"replication": "none"})
    workload = from_object(job, options, travels=False)
    found = find_inputs(_named(inputs), workload.formats)
    target = None if output is None else os.fspath(output)
    result = Result(target or "")
    destination = _destination(target, workload, found, options, result.folder)
    result.report = run_here(job, workload, found, destination, options)
    return result


def _fetch(workload: Workload, data_set: str, options: Options, folder: Path) -> None:
    run = Run(workload, find_inputs({"": [data_set]}, [""]), options)

    async def fetch() -> None:
        async with run.session(new_run_id()) as session:
            await run.fetch(session, run.stored[0][1], lambda n: [folder / f"part-{n}"])
            await session.fleet.discard([session.fleet.area])

    wait_for(fetch())


def _discard(name: str, options: Options) -> None:
    async def discard(record: Record) -> None:
        async with visit(list(map(without_engine, clouds_for(options)))) as (fleet, _):
            forget([name])
            await fleet.discard([record.area], record.holders)

    if record := read_record(name):
        wait_for(discard(record))


def _destination(
    output: str | None,
    workload: Workload,
    inputs: FoundInputs,
    options: Options,
    pairs: Path | None,
) -> Destination:
    if output is None:
        return Destination(pairs=pairs)
    if not output:
        raise UsageError("the output's name is empty")
    if output.startswith(DATA_SET):
        return DataSet(output.removeprefix(DATA_SET), overwrite=options.overwrite)
    if "://" in output:
        return Objects(output, overwrite=options.overwrite, pairs=pairs)
    protected = _own_files(workload, inputs, options)
    return Folder(output, protected, overwrite=options.overwrite, pairs=pairs)


def _own_files(workload: Workload, inputs: FoundInputs, options: Options) -> list[str]:
    named = (workload.name, options.clouds, *options.files)
    return [*inputs.all_files, *(os.fspath(p) for p in named if p and Path(p).is_file())]


def _named(inputs: Inputs) -> dict[str, list[str]]:
    by_name = inputs if isinstance(inputs, Mapping) else {"": inputs}
    return {
        name: [_address(some)]
        if isinstance(some, (str, os.PathLike, Result))
        else list(map(_address, some))
        for name, some in by_name.items()
    }


def _address(input: Input) -> str:
    if not isinstance(input, Result):
        return os.fspath(input)
    if not input.output.startswith(DATA_SET):
        raise UsageError(f'a result is an input only if its output was "{DATA_SET}NAME"')
    return input.output
