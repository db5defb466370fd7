"""Starts a run of any kind of job, shows its progress, and waits for it."""

import asyncio
import os
import threading
from collections.abc import Coroutine, Iterable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from chrysaor.errors import UsageError, blaming_the_machine
from chrysaor.proxy.data_sets import DataSet
from chrysaor.proxy.delivery import Destination, Folder, Objects
from chrysaor.proxy.inputs import DATA_SET, Inputs, find_inputs
from chrysaor.proxy.options import Options
from chrysaor.proxy.report import Report
from chrysaor.proxy.reputation import remembered
from chrysaor.proxy.roster import clouds_for
from chrysaor.proxy.run import Run
from chrysaor.proxy.workload import Workload
from chrysaor.ui.progress import watching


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
    destination = destination_for(output, workload, inputs, options, pairs)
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


def check_report_path(options: Options, output: str | None, protected: Iterable[str]) -> None:
    """Before the run, so that hours of it do not end in a report that cannot be written."""
    if options.report is None:
        return
    path, refusal = Path(options.report).resolve(), None
    if output and path.is_relative_to(Path(output).resolve()):
        refusal = "it would be inside the output, which holds only verified files"
    elif path.is_dir():
        refusal = "it is a folder"
    elif not os.access(path if path.exists() else f"{path.parent}/.", os.W_OK):
        refusal = "its folder is missing, or it cannot be written"
    elif path.exists() and any(map(path.samefile, protected)):
        refusal = "the job reads that file"
    if refusal:
        raise UsageError(f"--report {os.fspath(options.report)}: {refusal}")


def destination_for(
    output: str | None,
    workload: Workload,
    inputs: Inputs,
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
    for folder in (folder for cloud in clouds_for(options) for folder in cloud.folders_here):
        if Path(output).resolve().is_relative_to(folder.resolve()):
            raise UsageError(f"{output} is in {folder}, a cloud's own, so it cannot be the output")
        protected.append(str(folder))
    return Folder(output, protected, overwrite=options.overwrite, pairs=pairs)


def _own_files(workload: Workload, inputs: Inputs, options: Options) -> list[str]:
    named = (options.clouds, *workload.sources)
    return [*inputs.all_files, *(os.fspath(p) for p in named if p and Path(p).is_file())]
