"""Signing's share of a word count's CPU time: `python -m tests.trust.signing_cost SIZE`."""

import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import suppress
from pathlib import Path

from chrysaor.signing import Signer, ballot, is_signed
from tests.harness import Cli

PR_SET_CHILD_SUBREAPER = 36
LOADING = """
import time, chrysaor.digests, chrysaor.home
began = time.process_time()
import chrysaor.signing
print(time.process_time() - began)
"""


def children_seconds():
    with suppress(ChildProcessError):
        while os.wait():
            pass
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds_for(work):
    return timeit.timeit(work, timer=time.process_time, number=2000) / 2000


def measure(cli, size):
    cli("generate", "wordcount", size, "-o", "in")
    cli.run("wordcount", cli.write("warm.txt", "x"), out="warm")
    before = children_seconds()
    votes = cli.run("wordcount", "in").report["executions"]
    job = children_seconds() - before

    signer, message = Signer(cli.folder / "key"), ballot("0" * 64, 0)
    signature = signer.sign(message)
    signing = seconds_for(lambda: signer.sign(message))
    checking = seconds_for(lambda: is_signed(message, signature, signer.public_key))
    signatures = votes + 5  # Two greetings, two canaries and the envelope.
    spent = signatures * (signing + checking)
    loading = float(subprocess.check_output([sys.executable, "-c", LOADING]))
    print(f"job: {job:.2f} CPU-s, {votes} votes")
    print(f"one signature: {signing * 1e6:.0f} µs to make, {checking * 1e6:.0f} µs to check")
    print(f"all {signatures}: {spent * 1e3:.1f} ms, {spent / job:.3%} of the job")
    print(f"loading the library: {loading * 1e3:.0f} ms in each process that does")


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # So that no worker's time is missed.
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CHRYSAOR_HOME"] = folder
        measure(Cli(Path(folder)), sys.argv[1])
