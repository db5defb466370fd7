"""Runs a jar's driver under the user's own Hadoop, and each job that it submits, verified."""

import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import override

from chrysaor.errors import ChrysaorError, JobError, UsageError, blaming_the_machine
from chrysaor.hadoop.jar import bundles
from chrysaor.hadoop.jar.records import Message, Record, encode, messages
from chrysaor.hadoop.jar.settings import counter_parts
from chrysaor.hadoop.jar.shim import compiled_shim, environment_with, find_hadoop
from chrysaor.hadoop.jar.submission import Submission
from chrysaor.home import home
from chrysaor.launching import carry_out, check_report_path
from chrysaor.proxy.delivery import RECEIPT, Destination
from chrysaor.proxy.options import Options
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.roster import clouds_for
from chrysaor.proxy.run import Run
from chrysaor.proxy.steps import Finale
from chrysaor.scratch import Scratch
from chrysaor.text import one_line


def run_jar(jar: Path, arguments: Sequence[str], options: Options) -> None:
    """Raises the first job's error, even if the driver went on as if nothing had happened."""
    if options.overwrite:
        raise UsageError("--overwrite does not apply to a jar, whose own code checks its output")
    if not zipfile.is_zipfile(jar):
        raise UsageError(f"{jar} is not a jar" if jar.exists() else f"{jar}: there is no such file")
    clouds_for(options)  # A mistake in them should not wait for the driver.
    session = _Session(jar, compiled_shim(), options)
    with closing(Scratch(home("tmp"))) as scratch:
        status = session.drive(scratch.path, arguments)
    if session.errors:
        raise session.errors[0]
    if status:
        raise JobError(f"the jar's driver ended with status {status}")
    if not session.submitted:
        raise UsageError("the jar's driver submitted no job, so nothing was verified")


class _Session:
    def __init__(self, jar: Path, shim: Path, options: Options) -> None:
        self._jar, self._shim, self._options = jar, shim, options
        self.errors: list[ChrysaorError] = []
        self.submitted = 0

    def drive(self, folder: Path, arguments: Sequence[str]) -> int:
        (requests, their_requests), (their_replies, replies) = os.pipe(), os.pipe()
        theirs = their_requests, their_replies
        pipes = [f"/dev/fd/{descriptor}" for descriptor in theirs]
        driver = subprocess.Popen(
            [find_hadoop(), "chrysaor.Driver", *pipes, folder, self._jar, *arguments],
            env=environment_with(self._shim),
            stdout=sys.stderr if self._options.json else None,
            pass_fds=theirs,
        )
        try:
            for descriptor in theirs:
                os.close(descriptor)
            with (
                os.fdopen(requests) as asked,
                suppress(BrokenPipeError),
                os.fdopen(replies, "w") as told,
            ):
                for request in messages(asked):
                    self.errors += (UsageError(one_line(text)) for [text] in request.all("error"))
                    if request.all("job"):
                        print(encode(self._answer(request)), end="", file=told, flush=True)
            return driver.wait()
        finally:
            driver.terminate()
            driver.wait()

    def _answer(self, request: Message) -> list[Record]:
        self.submitted += 1
        try:
            with blaming_the_machine():
                return self._run(Submission(request))
        except ChrysaorError as error:
            self.errors.append(error)
            return [("failed", one_line(str(error).partition("\n")[0]))]

    def _run(self, job: Submission) -> list[Record]:
        job.check()
        options, output = self._options, job.output.removeprefix("file:")
        workload, files = job.prepare(self._jar, self._shim, options)
        check_report_path(
            options,
            output,
            [str(self._jar), *(str(files.root / f) for f in files.inputs.all_files)],
        )
        destination = _Handover(output, job.folder)
        report = carry_out(Run(workload, files.inputs, options, output, files=files), destination)
        shutil.rmtree(job.folder / "copies", ignore_errors=True)
        counters = [("counter", *counter_parts(name), n) for name, n in report.counters.items()]
        return [("verified", destination.verified), *counters]


class _Handover(Destination):
    """A folder of verified files, which the shim commits to the job's output, wherever that is."""

    def __init__(self, output: str, folder: Path) -> None:
        super().__init__()
        self.name, self._folder, self.verified = output, folder, folder / "verified"

    @override
    def finale(self, run: str, part_name: str) -> Finale:
        return Finale(("part", "listing"), None, self._paths)

    def _paths(self, number: int) -> list[Path]:
        return [self._folder / f"{kind}-{number}" for kind in ("contents", "listing")]

    @override
    def publish(self, last: Phase, receipt: bytes) -> None:
        bundles.new_file(self.verified, RECEIPT).write_bytes(receipt)
        for number in range(len(last.tasks)):
            contents, listing = self._paths(number)[0], last.listing(number)
            if len(listing) == 1:
                contents.replace(bundles.new_file(self.verified, listing[0].name))
                continue
            with contents.open("rb") as file:
                bundles.unpack(file, listing, self.verified)
            contents.unlink()
