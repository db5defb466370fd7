"""How time and memory grow with the input, from nothing up."""

import re
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmark.bench import CHRYSAOR, Bench, Table, run, seconds
from benchmark.race import OUT, Command
from chrysaor.job.apps import APPS
from chrysaor.sizes import KB, format_size


def _peak_memory(bench: Bench, command: Command) -> tuple[int, int]:
    """Of the proxy, and of the largest process under it."""
    proxy = bench.track.start(command, bench.track.folder / OUT)
    peaks: dict[int, int] = {}
    while proxy.poll() is None:
        for process in (proxy, *proxy.children(recursive=True)):
            with suppress(OSError, psutil.Error):
                status = Path(f"/proc/{process.pid}/status").read_text()
                for kilobytes in re.findall(r"VmHWM:\s*(\d+)", status):
                    peaks[process.pid] = 1024 * int(kilobytes)
        time.sleep(0.05)
    bench.track.finish(proxy)
    return peaks.pop(proxy.pid), max(peaks.values())


def table(bench: Bench) -> Table:
    yield "Work", "Input", "Time", "Peak of the proxy", "Peak of a worker"
    [usage] = bench.track.race({"--help": [CHRYSAOR, "--help"]}).values()
    yield "`--help`", "", seconds(usage), "", ""
    for app in filter(bench.wants, APPS):
        for size in [10 * KB] * (app == "wordcount") + [bench.size, 10 * bench.size]:
            command = run(app, bench.input(app, size))
            [timing] = bench.track.race({app: command}).values()
            peaks = map(format_size, _peak_memory(bench, command))
            yield f"`{app}`", format_size(size), seconds(timing), *peaks
