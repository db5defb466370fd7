"""A small job that leaves a trace of each task that runs, so that no repeat goes unseen."""

import json
import os

from tests.trust.linked import write_clouds

ROUNDS = int(os.environ.get("CHRYSAOR_TEST_ROUNDS", "1"))  # More, for a long run.
MAPS, REDUCES = 8, 3
TASKS = MAPS + REDUCES
JOB = f"""
    from chrysaor import Job, count, param

    def trace(task):
        count(task)  # This puts its name in the journal.
        with open(param("trace"), "a") as file:
            file.write(task + "\\n")

    def spread(line):
        trace(f"map-{{line}}")
        return [(key, int(line) * 2) for key in range({REDUCES})]

    def total(key, values):
        trace(f"reduce-{{key}}")
        yield key, sum(values)

    job = Job(spread, reducer=total, reducers={REDUCES}, partitioner=lambda key, _: key)
"""


class Traced:
    def __init__(self, cli):
        self.cli, self._trace = cli, cli.folder / "trace"
        cli.write("in.txt", "".join(f"{n}\n" for n in range(MAPS)))
        self.command = [
            *("run", cli.write("job.py", JOB), "in.txt", "--split-size", 2, "--json"),
            *("--param", f"trace={self._trace}", "--clouds", write_clouds(cli)),
        ]

    @staticmethod
    def parts(total=MAPS * (MAPS - 1)):
        return {f"part-{key:05d}": f"{key}\t{total}\n".encode() for key in range(REDUCES)}

    def take_trace(self):
        """The tasks that have run since the last call."""
        self._trace.touch()
        ran = set(self._trace.read_text().split())
        self._trace.unlink()
        return ran

    def journalled(self, home=None):
        tasks = set()
        for path in (home or self.cli.home).glob("journals/*"):
            try:
                lines = path.read_bytes().split(b"\n")[1:-1]
            except FileNotFoundError:
                continue
            whole = (line for line in lines if line.endswith(b"}]}"))
            tasks.update(*(json.loads(line)["manifest"]["counters"] for line in whole))
        return tasks
