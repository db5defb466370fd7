"""What is behind `Job.run` and `Job.run_here`."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from chrysaor.errors import UsageError
from chrysaor.job.model import Job
from chrysaor.launching import destination_for, launch, wait_for
from chrysaor.proxy.data_sets import Record, forget, read_record
from chrysaor.proxy.inputs import DATA_SET, find_inputs
from chrysaor.proxy.journal import new_run_id
from chrysaor.proxy.options import Options, PathLike
from chrysaor.proxy.python_jobs import from_object
from chrysaor.proxy.roster import clouds_for
from chrysaor.proxy.run import Run
from chrysaor.proxy.visits import visit, without_engine
from chrysaor.proxy.workload import Workload
from chrysaor.result import Input, Inputs, Result


def run_job(job: Job, inputs: Inputs, output: PathLike | None, given: dict[str, Any]) -> Result:
    options = Options.of(given)
    named, target = _named(inputs), None if output is None else os.fspath(output)
    reads_data_set = any(each.startswith(DATA_SET) for some in named.values() for each in some)
    workload = from_object(job, options, reads_data_set=reads_data_set)
    result = Result(target or "")
    result.report = launch(workload, named, target, options, result.folder)
    if result.output.startswith(DATA_SET):
        name = result.output.removeprefix(DATA_SET)
        record = read_record(name)
        result.is_current = lambda: read_record(name) == record
        result.fetch = partial(_fetch, workload, result.output, options)
        result.discard = partial(_discard, name, options)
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
    destination = destination_for(target, workload, found, options, result.folder)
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
    input.check_current()
    return input.output
