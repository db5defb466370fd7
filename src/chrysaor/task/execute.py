"""Runs one attempt, from its description to an output in the store and a manifest."""

import os
import random
import sys
import time
import zlib
from pathlib import Path

from chrysaor.digests import digest_of
from chrysaor.task import damage
from chrysaor.task.attempt import Attempt, Failed, Finished, Outcome, Site, blob_name
from chrysaor.task.canary import run_canary
from chrysaor.task.compare import compare
from chrysaor.task.faults import NEVER_THE_JOBS, describe
from chrysaor.task.runtime import FaultError, Runtime, runtime_for
from chrysaor.task.spec import Manifest, Output
from chrysaor.task.survey import list_replica, survey
from chrysaor.task.values import PairError
from chrysaor.task.workspace import UnreadableError, Workspace
from chrysaor.text import clip


def execute(site: Site, attempt: Attempt, scratch: Path) -> Outcome:
    """This takes over the process: its working folder, its environment and its random seed."""
    started = time.monotonic()
    try:
        manifest, traceback = _vote(Workspace(site, attempt, scratch))
    except UnreadableError as error:
        return Failed(attempt.id, str(error), error.digests)
    except NEVER_THE_JOBS as error:
        return Failed(attempt.id, describe(error, scratch / "job")[1].rstrip())
    seconds, times = time.monotonic() - started, os.times()
    cpu_seconds = time.process_time() + times.children_user + times.children_system
    return Finished(attempt.id, manifest, seconds, traceback=traceback, cpu_seconds=cpu_seconds)


def _vote(workspace: Workspace) -> tuple[Manifest, str]:
    task, runtime = workspace.task, None
    _move_in(workspace)
    try:
        runtime = runtime_for(workspace) if task.program else None
        output = _run(workspace, runtime)
        if any(total >> 63 not in (0, -1) for total in workspace.counters.values()):
            raise PairError("a counter has passed 64 bits")
    except (UnreadableError, *NEVER_THE_JOBS):
        raise
    except FaultError as error:
        return Manifest(digest_of(task), fault=error.fault), clip(str(error))
    except (Exception, SystemExit) as error:
        # Pairs are written in bulk, long after the record that they came from.
        record = runtime.position() if runtime and not isinstance(error, PairError) else ""
        fault, traceback = describe(error, workspace.folder, record)
        return Manifest(digest_of(task), fault=fault), traceback
    return publish(workspace, output), ""


def _move_in(workspace: Workspace) -> None:
    unpack_files(workspace)
    os.chdir(workspace.folder)
    os.environ["CHRYSAOR_CLOUD"] = workspace.site.cloud
    seed(workspace)


def unpack_files(workspace: Workspace) -> None:
    workspace.folder.mkdir()
    for name, content in workspace.program.files.items() if workspace.task.program else ():
        path = workspace.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o700)  # A shipped file may be a program.
        path.write_bytes(content)


def seed(workspace: Workspace) -> None:
    random.seed(workspace.task.label)
    if "numpy" in sys.modules:
        sys.modules["numpy"].random.seed(zlib.crc32(workspace.task.label.encode()))


def _run(workspace: Workspace, runtime: Runtime | None) -> Output:
    match workspace.task.phase:
        case "canary":
            return run_canary(workspace)
        case "list":
            return list_replica(workspace)
        case "compare":
            return compare(workspace)
    assert runtime is not None
    return (
        survey(workspace, runtime.format()) if workspace.task.phase == "survey" else runtime.run()
    )


def publish(workspace: Workspace, output: Output) -> Manifest:
    attempt, path = workspace.attempt, workspace.output_path
    match attempt.drill:
        case "lie":
            output = damage.falsify(path, output, "the same in every cloud")
        case "flip":
            output = damage.falsify(path, output, workspace.site.cloud)
        case "swap":
            damage.corrupt(path, output)
    name = blob_name(attempt.data_set or attempt.area, output.digest)
    workspace.store.put(name, path, durable=attempt.data_set is not None)
    skipped, falsified = tuple(workspace.skipped), attempt.drill in ("lie", "flip")
    return Manifest(digest_of(attempt.task), output, None, workspace.counters, skipped, falsified)
