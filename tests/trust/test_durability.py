"""The last steps of a run, against a kill at each of them, a power cut, and a full disk."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from chrysaor.errors import UsageError
from chrysaor.proxy.delivery import Folder
from chrysaor.proxy.journal import Journal
from tests import harness
from tests.trust.traced import TASKS, Traced

PUBLISH = """
    import os, signal, sys
    from chrysaor.proxy import delivery

    def step(event, _):
        global left
        if event == "open" or event.startswith(("os.", "shutil.", "ctypes.", "fcntl.")):
            if (left := left - 1) == 0:
                os.kill(os.getpid(), signal.SIGKILL)

    if sys.argv[1] == "False":
        delivery.exchange = lambda *_: False
    import ctypes
    for line in sys.stdin:
        if not (child := os.fork()):
            left = int(line)
            sys.addaudithook(step)
            with delivery.Folder("out", (), overwrite=True, pairs=None) as folder:
                for name in ("part-00000", "part-00001"):
                    (folder.parts / name).write_text("new")
                folder.publish(None, b"new")
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""
OLD = {"part-00000": "old", "part-00007": "old", "_RECEIPT.json": "old", "_SUCCESS": ""}
NEW = {"part-00000": "new", "part-00001": "new", "_RECEIPT.json": "new", "_SUCCESS": ""}


def content(folder):
    return {path.name: path.read_text() for path in folder.iterdir()} if folder.exists() else None


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_kill_before_each_file_operation_leaves_the_old_output_or_the_new(cli, can_exchange):
    out, seen = cli.folder / "out", []
    command = [sys.executable, cli.write("publish.py", PUBLISH), str(can_exchange)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=cli.folder, **pipes) as publisher:
        for step in count(1):
            for name in NEW:
                (out / name).unlink(missing_ok=True)
            for name, text in OLD.items():
                cli.write(f"out/{name}", text)
            print(step, file=publisher.stdin, flush=True)
            if (status := int(publisher.stdout.readline())) == 0:
                break
            assert status == -signal.SIGKILL
            seen.append(content(out))
            # Without --overwrite, the next run puts back what was set aside, and then refuses.
            with pytest.raises(UsageError, match="already exists"):
                Folder(str(out), (), overwrite=False, pairs=None).__enter__()
            assert content(out) == (seen[-1] or OLD)
            Folder(str(out), (), overwrite=True, pairs=None).abandon()
    before, gaps = seen.count(OLD), 0 if can_exchange else 1
    assert seen == [OLD] * before + [None] * gaps + [NEW] * (len(seen) - before - gaps)
    assert before > 10 and seen[-1] == content(out) == NEW


@pytest.mark.parametrize("out", ["out", "new/folder/out"])
def test_each_thing_is_on_the_disk_before_anything_relies_on_it(cli, here, monkeypatch, out):
    """A power cut keeps only what was synced: content by its file, and a name by its folder."""
    job, syncs, fsync = Traced(cli), [], os.fsync
    target, old = cli.folder / out, cli.folder / cli.write("out/part-00000", "old")
    old_status = old.stat()

    def record(descriptor):
        status, is_published = os.fstat(descriptor), (target / "_SUCCESS").exists()
        opened = Path(f"/proc/self/fd/{descriptor}")
        what = sorted(p.name for p in opened.iterdir()) if opened.is_dir() else status.st_size
        has_old = any(os.path.samestat(p.stat(), old_status) for p in cli.folder.rglob(old.name))
        syncs.append((status.st_ino, what, is_published, len(job.journalled()), has_old))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", record)
    here(cli, *job.command, "-o", out, "--overwrite")
    before = [(inode, what) for inode, what, is_published, *_ in syncs if not is_published]
    for path in target.iterdir():
        assert (path.stat().st_ino, path.stat().st_size) in before
    assert (target.stat().st_ino, sorted(path.name for path in target.iterdir())) in before
    for made in (cli.folder / parent for parent in Path(out).parents[:-1]):
        assert any(inode == made.parent.stat().st_ino and made.name in w for inode, w in before)
    # The new name is synced while the journal and the old output are both still there.
    after = [(inode, *rest) for inode, _, is_published, *rest in syncs if is_published]
    assert after[0] == (target.parent.stat().st_ino, TASKS, True)


def test_a_journal_has_one_owner_at_a_time():
    with Journal("dataset:sums", ""), pytest.raises(UsageError, match="another run is writing"):
        Journal("dataset:sums", "").__enter__()
    with Journal("dataset:sums", "") as journal:
        journal.discard()


class SmallDisks:
    """A tmpfs on each folder, in a mount namespace that ends with the test."""

    SCRIPT = 'for f; do mount -t tmpfs -o size=256k,mode=700 disk "$f" || exit; done; echo; cat'

    def __init__(self, cli, folders):
        self._cli, self._folders = cli, folders
        for folder in folders:
            (cli.folder / folder).mkdir(parents=True, exist_ok=True)
        command = ["unshare", "--map-root-user", "--mount", "sh", "-c", self.SCRIPT, "sh", *folders]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.holder = subprocess.Popen(command, cwd=cli.folder, **pipes)
        self.are_mounted = bool(self.holder.stdout.readline())
        self.view = Path(f"/proc/{self.holder.pid}/root{cli.folder}")

    def fill(self, free_pages=0):
        for folder in self._folders:
            with (self.view / folder / "filler").open("wb", buffering=0) as file:
                with suppress(OSError):
                    while file.write(bytes(4096)):
                        pass
                file.truncate(file.tell() - free_pages * os.sysconf("SC_PAGE_SIZE"))

    def free(self):
        for folder in self._folders:
            (self.view / folder / "filler").unlink()

    def run(self, *arguments, status=0):
        enter = f"nsenter --target {self.holder.pid} --user --mount --preserve-credentials --wd"
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(harness, "COMMAND", [*enter.split(), *harness.COMMAND])
            ran = self._cli(*arguments, status=status)
        assert "\nTraceback" not in f"\n{ran.stderr}"
        return ran


@pytest.fixture
def small_disks(cli):
    made = []

    def mount(*folders):
        made.append(disks := SmallDisks(cli, folders))
        if not disks.are_mounted:
            pytest.skip("this machine allows no mount namespace")
        return disks

    yield mount
    for disks in made:
        disks.holder.communicate()


def test_no_room_for_the_output_keeps_the_old_one_and_all_the_work(cli, small_disks):
    job, disks = Traced(cli), small_disks("disk")
    out, command = disks.view / "disk/out", (*job.command, "-o", "disk/out", "--overwrite")
    out.mkdir()
    (out / "part-00000").write_text("old")
    for free_pages, file in ((0, "/part-0000"), (3, "/_RECEIPT.json")):
        disks.fill(free_pages)
        complaint = disks.run(*command, status=2).stderr.splitlines()[-1]
        assert file in complaint and complaint.endswith(": No space left on device")
        assert content(out) == {"part-00000": "old"}
    disks.free()
    report = disks.run(*command).report
    assert (report["resumed"], report["executions"]) == (TASKS, 0)
    assert {path.name: path.read_bytes() for path in out.glob("part-*")} == job.parts()


def test_no_room_for_the_journal_keeps_what_it_has(cli, small_disks):
    job, disks = Traced(cli), small_disks(".home")
    (disks.view / ".home/canaries").symlink_to((cli.home / "canaries").readlink())
    free_pages = count()
    while not (accepted := job.journalled(disks.view / ".home")):
        disks.fill(next(free_pages))
        complaint = disks.run(*job.command, "-o", "out", status=2).stderr.splitlines()[-1]
        assert str(cli.home) in complaint and complaint.endswith(": No space left on device")
    disks.free()
    job.take_trace()
    assert disks.run(*job.command, "-o", "out").report["resumed"] == len(accepted)
    assert cli.parts() == job.parts() and not accepted & job.take_trace()


def test_no_room_in_two_clouds_is_no_quorum_and_in_one_is_no_matter(cli, small_disks):
    job, disks = Traced(cli), small_disks("a/store", "b/store")
    disks.fill(free_pages=12)
    ran = disks.run(*job.command, "-o", "out", status=4)
    assert "No space left on device" in ran.stderr and not (cli.folder / "out").exists()
    accepted = job.journalled()
    job.take_trace()
    (disks.view / "b/store/filler").unlink()
    assert disks.run(*job.command, "-o", "out").report["resumed"] == len(accepted) > 0
    assert cli.parts() == job.parts()
