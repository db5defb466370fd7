"""Runs a job's tasks one by one in the calling process, on the same readers and the same codec."""

import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path

from chrysaor.errors import UsageError
from chrysaor.job import context
from chrysaor.job.model import Job
from chrysaor.proxy.delivery import Destination
from chrysaor.proxy.inputs import Inputs, LocalFiles
from chrysaor.proxy.ledger import RunLedger
from chrysaor.proxy.options import Options
from chrysaor.proxy.phase import Phase, Verified
from chrysaor.proxy.receipt import make_receipt
from chrysaor.proxy.report import Report
from chrysaor.proxy.steps import lay_out
from chrysaor.proxy.tracker import Tracker
from chrysaor.proxy.workload import Workload
from chrysaor.task.attempt import RUNS, Attempt, Site, blob_name
from chrysaor.task.blob import Index, index_size
from chrysaor.task.execute import publish, seed, unpack_files
from chrysaor.task.python import PythonRuntime
from chrysaor.task.workspace import Workspace


def run_here(
    job: Job, workload: Workload, inputs: Inputs, destination: Destination, options: Options
) -> Report:
    files = LocalFiles(inputs, workload, options)
    tracker = Tracker(workload.name, destination.name, options, [])
    ledger = RunLedger(options, [], tracker, None)
    with destination, tempfile.TemporaryDirectory(prefix="chrysaor-") as store:
        finale = destination.finale("", workload.part_name)
        if inputs.replicas or inputs.data_sets or finale.area:
            raise UsageError("run_here has no clouds, so it takes no replicas and no data sets")
        site = Site("here", store, memory=options.memory)
        Path(store, RUNS).mkdir()
        for phase in lay_out(workload, files.cut(), options, finale):
            ledger.begin(phase)
            for digest, data in phase.blobs.items():
                Path(store, blob_name(RUNS, digest)).write_bytes(data)
            for task in phase.tasks:
                attempt = Attempt(0, task, RUNS, input_root=str(files.root))
                with _moved_in(site, attempt, options) as workspace:
                    manifest = publish(workspace, PythonRuntime(workspace, job).run())
                    phase.results[task.number] = Verified(manifest, ())
                    _deliver(workspace, phase)
                ledger.enter(phase, task.number)
        tracker.finished(None)
        receipt = make_receipt(workload, ledger.phases, tracker.report, files.piece_size)
        destination.publish(phase, receipt)
    return tracker.report


@contextmanager
def _moved_in(site: Site, attempt: Attempt, options: Options) -> Iterator[Workspace]:
    """Give the task its working folder, parameters and seed, and give the caller's back after."""
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(dir=site.store))
        workspace = Workspace(site, attempt, Path(scratch))
        stack.callback(workspace.spool.close)
        unpack_files(workspace)
        stack.enter_context(chdir(workspace.folder))
        stack.callback(random.setstate, random.getstate())
        stack.callback(setattr, context, "current", context.current)
        context.current = context.Context(options.params)
        seed(workspace)
        yield workspace


def _deliver(workspace: Workspace, phase: Phase) -> None:
    if not phase.deliver_to:
        return
    number = workspace.task.number
    output = phase.results[number].manifest.output
    index = Index(
        workspace.store.read(blob_name(RUNS, output.digest), 0, index_size(output)), output
    )
    phase.delivered[number] = [index[segment] for segment in range(output.segments)]
    for segment, path in enumerate(phase.deliver_to(number)):
        with workspace.segment(output, segment) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
