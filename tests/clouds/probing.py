"""Drives a real agent with attempts that leave a trace of each execution, and can misbehave."""

import hashlib
import itertools
import json
import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import msgspec

from chrysaor.cloud import messages
from chrysaor.cloud.frames import frame, read_frames
from chrysaor.job.loading import Settings
from chrysaor.task.attempt import Attempt, Finished, blob_name
from chrysaor.task.spec import Blob, Program, Task
from tests import harness

AGENT = (sys.executable, "-m", "chrysaor.cloud.agent")
AREA = "runs/probes"
CANARY = Task("canary", partitions=4)
PATIENCE_SECONDS = 120

PROBE = """
import json, os, signal, time
from pathlib import Path
from chrysaor import Job

def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])

traces = Path(TRACES)
worker = parent_of(os.getppid())
is_first = not any(traces.glob(f"{NAME}.*"))
trace = {"pid": os.getpid(), "parent": os.getppid(), "worker": worker, "env": dict(os.environ)}
draft = traces / f".{os.getpid()}"
draft.write_text(json.dumps(trace))
draft.rename(traces / f"{NAME}.{os.getpid()}")

if ACT == "crash":
    os.kill(os.getpid(), signal.SIGKILL)
if ACT == "kill its worker once" and is_first:
    os.kill(worker, signal.SIGKILL)
    time.sleep(600)
while ACT == "wait" and not (traces / f"go-{NAME}").exists():
    time.sleep(0.05)

job = Job(mapper=lambda line: [])
"""


eventually = partial(harness.eventually, seconds=PATIENCE_SECONDS)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


class Cloud:
    """An agent, as the proxy sees it. `greeting` is its `Welcome` or its `Farewell`."""

    def __init__(self, folder, site, engine, options, env=None):
        self.site, self.engine = site, engine
        self._traces = folder / "traces"
        self._traces.mkdir(parents=True)
        self._ids = itertools.count()
        self._replies = queue.Queue()
        self.outcomes = {}
        self.agent = subprocess.Popen(
            AGENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | (env or {}) | {"CHRYSAOR_HOME": str(folder / "home")},
            cwd=folder,
        )
        threading.Thread(target=self._listen, daemon=True).start()
        self.greeting = self._ask(messages.Hello(messages.PROTOCOL_VERSION, site, engine, options))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.agent.stdin.close()
        self.agent.wait(PATIENCE_SECONDS)

    def attempt(self, task, seat=0):
        return Attempt(next(self._ids), task, AREA, seat)

    def probe(self, name, act=""):
        """A task whose executions show up in `traces(name)`."""
        code = f"TRACES, NAME, ACT = {(str(self._traces), name, act)!r}\n{PROBE}"
        settings = Settings("probe.py", pickle.dumps({}), None, 0, "text")
        program = Program("python", msgspec.msgpack.encode(settings), {"probe.py": code.encode()})
        data = msgspec.msgpack.encode(program)
        blob = Blob(hashlib.sha256(data).hexdigest(), len(data))
        upload = next(self._ids)
        write = messages.Write(upload, upload, memoryview(data), blob_name(AREA, blob.digest))
        assert isinstance(answer := self._ask(write), messages.Answer), answer
        return Task("map", blob, writes=("part",))

    def start(self, *attempts):
        self._send(messages.Run(list(attempts)))

    def cancel(self, *attempts):
        self._send(messages.Stop([attempt.id for attempt in attempts]))

    def outcome(self, attempt):
        return eventually(lambda: self.outcomes.get(attempt.id))

    def traces(self, name):
        return [json.loads(file.read_text()) for file in self._traces.glob(f"{name}.*")]

    def running(self, name):
        """The trace of the probe, once it has started."""
        eventually(lambda: self.traces(name) or self._faults())
        assert not self._faults()
        return self.traces(name)[0]

    def let_go(self, name):
        (self._traces / f"go-{name}").touch()

    def _faults(self):
        finished = [each for each in list(self.outcomes.values()) if isinstance(each, Finished)]
        return [each.traceback for each in finished if each.manifest.fault]

    def _ask(self, order):
        self._send(order)
        return self._replies.get(timeout=PATIENCE_SECONDS)

    def _send(self, order):
        self.agent.stdin.write(frame(order))
        self.agent.stdin.flush()

    def _listen(self):
        with self.agent.stdout, ExitStack() as stack:
            stack.callback(self._replies.put, None)  # Nobody waits for an agent that has gone.
            for reply in read_frames(self.agent.stdout, messages.Reply):
                match reply:
                    case messages.Signed(finished=outcome) | (messages.Failed() as outcome):
                        self.outcomes[outcome.attempt] = outcome
                    case messages.Heartbeat():
                        pass
                    case _:
                        self._replies.put(reply)
