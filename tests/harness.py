"""Runs the real command line, as a user would, and reads what it leaves behind."""

import json
import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

COMMAND = [sys.executable, "-P", "-m", "chrysaor"]
MARK = "CHRYSAOR_TEST_MARK"  # Every process that a command starts inherits it.


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str

    @property
    def report(self):
        return json.loads(self.stdout)


class Cli:
    """The command line in a folder of its own, with a home of its own inside it."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.home = self.folder / ".home"
        self.env = {"CHRYSAOR_HOME": str(self.home), MARK: str(self.folder)}
        self.home.mkdir(mode=0o700)
        # The proxy's own canary is the same for all tests, and takes a worker to compute.
        canaries = Path(os.environ["CHRYSAOR_HOME"], "canaries")
        canaries.mkdir(exist_ok=True)
        (self.home / "canaries").symlink_to(canaries)

    def start(self, *arguments, env=None, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        return subprocess.Popen(
            [*COMMAND, *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | self.env | (env or {}),
            text=True,
            **pipes | options,
        )

    def finish(self, process, status=0, timeout=300):
        """`status=None` accepts any."""
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        finally:
            process.kill()
        assert status in (None, process.returncode), f"status {process.returncode}\n{stderr}"
        return Ran(process.returncode, stdout, stderr)

    def __call__(self, *arguments, status=0, **options):
        return self.finish(self.start(*arguments, **options), status)

    def run(self, *arguments, out="out", **options):
        return self("run", *arguments, "-o", out, "--json", **options)

    def write(self, name, content):
        """Text is dedented. Returns the name, for use as an argument."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dedent(content).encode() if isinstance(content, str) else content)
        return name

    def parts(self, out="out"):
        return parts(self.folder / out)

    def lines(self, out="out"):
        return b"".join(self.parts(out).values()).decode().split("\n")[:-1]

    def processes(self):
        """The ids of those that this folder's commands started and that are still alive."""
        mark, found = f"{MARK}={self.folder}".encode(), []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if mark in path.read_bytes().split(b"\0"):
                    found.append(int(path.parent.name))
        return found


def parts(out):
    assert (Path(out) / "_SUCCESS").exists()
    return {path.name: path.read_bytes() for path in sorted(Path(out).glob("part-*"))}


def prose(lines, seed=0):
    generator = random.Random(seed)
    words = [f"w{n}" for n in range(300)] + ["naïve", "数据", "a,b", '"q"']
    return "".join(" ".join(generator.choices(words, k=8)) + "\n" for _ in range(lines))


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
