"""More data than a worker may hold passes through it, in a process whose peak can be read."""

import subprocess
import sys

import pytest

from chrysaor.task.attempt import MIN_MEMORY

PAIRS, SIZE = 60_000, 10_000
SCRIPT = f"""
import sys
from pathlib import Path
from chrysaor import Job, agg

def texts():
    return (str(n * 7919 % {PAIRS}).rjust({SIZE}) for n in range({PAIRS}))

def measure(key, values):
    yield key, sum(map(len, values))

def light_then_heavy(key, values):
    yield from ((n, "") for n in range(20_000))
    yield from ((n, str(n).rjust({SIZE} * 20)) for n in range({PAIRS} // 20))

jobs = {{
    "one hot key": Job(lambda _: ((0, t) for t in texts()), reducer=measure, sort_values=True),
    "distinct keys": Job(lambda _: ((t, 1) for t in texts()), reducer=agg.sum),
    "a reducer that yields a lot": Job(lambda _: [(0, 0)], reducer=light_then_heavy),
}}
result = jobs[sys.argv[1]].run_here("in", memory={MIN_MEMORY})
size = lambda item: len(item) if type(item) is str else 0
print(sum(size(key) or size(value) or value or 0 for key, value in result))
print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""


@pytest.mark.parametrize("job", ["one hot key", "distinct keys", "a reducer that yields a lot"])
def test_a_task_stays_within_its_memory(write, monkeypatch, job):
    write("in", "x")
    monkeypatch.setenv("POLARS_MAX_THREADS", "1")
    printed = subprocess.check_output([sys.executable, "-c", SCRIPT, job], timeout=600)
    passed_through, peak_kibibytes = map(int, printed.split())
    assert peak_kibibytes * 1024 < MIN_MEMORY < passed_through == PAIRS * SIZE
