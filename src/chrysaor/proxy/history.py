"""What the proxy remembers between runs: the jobs, each cloud's record, and the samples taken.

It is only ever advice. A note that is damaged is passed over, and none is synced to disk.
"""

__lazy_modules__ = ["chrysaor.planning.model"]

import fcntl
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from chrysaor.digests import Digest, digest_of
from chrysaor.home import home
from chrysaor.locks import SHARED, lock
from chrysaor.planning.model import Work
from chrysaor.planning.record import CloudRecord
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.report import Report

KEPT = 200  # Jobs, and samples.
_REFRESH_SECONDS = 1


# Jobs


@contextmanager
def listed(snapshot: Callable[[], Report]) -> Iterator[None]:
    """Keep a job's entry fresh while it runs, and leave it as the job ended."""
    path, is_over = home("jobs") / f"{time.time_ns()}-{os.getpid()}.json", threading.Event()

    def note() -> None:
        with suppress(OSError):  # A full disk here is no reason to fail a job.
            _write(path, snapshot().brief())

    def keep_noting() -> None:
        note()
        while not is_over.wait(_REFRESH_SECONDS):
            note()

    with lock(path.with_suffix(".lock")):
        (noting := threading.Thread(target=keep_noting, daemon=True)).start()
        try:
            yield
        finally:
            is_over.set()
            noting.join()
            note()
            path.with_suffix(".lock").unlink(missing_ok=True)
    for old in sorted(path.parent.glob("*.json"))[:-KEPT]:
        if not _is_running(old):
            old.unlink(missing_ok=True)


def jobs() -> list[Report]:
    """The latest first."""
    found = []
    for path in sorted(home("jobs").glob("*.json"), reverse=True):
        is_running = _is_running(path)  # First, or a job that ends just now would seem killed.
        if report := _read(path, Report):
            if report.state == "running" and not is_running:
                report.state, report.error, report.page = "failed", "its proxy was killed", ""
            found.append(report)
    return found


def _is_running(job: Path) -> bool:
    try:
        with lock(job.with_suffix(".lock"), SHARED | fcntl.LOCK_NB):
            job.with_suffix(".lock").unlink(missing_ok=True)
    except BlockingIOError:
        return True
    return False


# Clouds


def record_of(cloud: Cloud) -> CloudRecord:
    return _read(_record_path(cloud), CloudRecord) or CloudRecord(cloud.name)


def records() -> list[CloudRecord]:
    found = (_read(path, CloudRecord) for path in sorted(home("records").glob("*.json")))
    return [record for record in found if record]


@contextmanager
def amending(*clouds: Cloud) -> Iterator[dict[str, CloudRecord]]:
    with lock(home("records") / "lock", fcntl.LOCK_EX):
        found = {cloud.name: record_of(cloud) for cloud in clouds}
        yield found
        for cloud in clouds:
            if found[cloud.name].runs:
                _write(_record_path(cloud), found[cloud.name])


def forget_staged(clouds: Sequence[Cloud]) -> None:
    with amending(*clouds) as found:
        for record in found.values():
            record.staged = []


def _record_path(cloud: Cloud) -> Path:
    """Another clouds.toml may give the same name to another cloud."""
    return home("records") / f"{cloud.name}.{digest_of([cloud.place, cloud.login])[:16]}.json"


# Samples


def sampled_work(job: Digest) -> Work | None:
    return _read(home("samples") / f"{job}.json", Work)


def remember_work(job: Digest, work: Work) -> None:
    _write(home("samples") / f"{job}.json", work)
    for old in sorted(home("samples").glob("*.json"), key=os.path.getmtime)[:-KEPT]:
        old.unlink(missing_ok=True)


def _read[T](path: Path, kind: type[T]) -> T | None:
    with suppress(FileNotFoundError, ValueError, msgspec.DecodeError):
        return msgspec.json.decode(path.read_bytes(), type=kind)
    return None


def _write(path: Path, note: msgspec.Struct) -> None:
    draft = path.with_suffix(f".{os.getpid()}")
    draft.write_bytes(msgspec.json.encode(note))
    draft.replace(path)
