"""Runs each logical job as one Spark job, with a task for each attempt. The agent is the driver."""

import os
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, override
from urllib.parse import urlsplit

from msgspec import Struct, json
from pyspark import RDD, SparkConf, SparkContext
from pyspark.serializers import NoOpSerializer

from chrysaor.cloud.engines import EngineError, Report, Settings, spell
from chrysaor.cloud.engines.batch import BatchEngine
from chrysaor.cloud.engines.locality import near_input
from chrysaor.cloud.engines.mailbox import Assignment, carry_out
from chrysaor.cloud.engines.seating import Hosts, Seating
from chrysaor.task.attempt import Site

_DEFAULTS = {
    "spark.app.name": "Chrysaor",
    "spark.ui.showConsoleProgress": "false",
    # A seat asks for executors, and so waits this long. Input asks for hosts, and waits briefly.
    "spark.locality.wait.process": "60s",
}


class SparkEngine(BatchEngine):
    class Options(Struct, forbid_unknown_fields=True):
        master: str
        python: str | None = None
        settings: Settings = {}

    def __init__(self, site: Site, options: Options, report: Report) -> None:
        super().__init__(site, report)
        _check_standalone_master(options.master)
        python = options.python or os.environ.get("PYSPARK_PYTHON") or sys.executable
        os.environ["PYSPARK_PYTHON"] = python
        required = {"spark.master": options.master, "spark.speculation": "false"}
        settings = _DEFAULTS | spell(options.settings) | required
        try:
            self._context = SparkContext(conf=SparkConf().setAll(list(settings.items())))
        except Exception as error:
            raise EngineError(
                f"Spark did not start: {_without_java_stack(error)}\n"
                "Check `master` and `settings`, and that JAVA_HOME names a Java that Spark supports"
            ) from None
        self._seating = Seating(self._hosts)

    @override
    def _submit(self, title: str, assignments: list[Assignment]) -> _SparkJob:
        attempts = [each.attempts[0] for each in assignments]
        placed, near = self._seating.place(attempts), near_input(self._site, attempts, self._hosts)
        executors = self._executors() if any(placed.values()) else {}
        tasks = []
        for assignment, attempt in zip(assignments, attempts, strict=True):
            own = {name for name, host in executors.items() if host in placed[attempt.id]}
            tasks.append((json.encode(assignment), sorted(own or near[attempt.id])))
        return _SparkJob(self._context, title, _distribute(self._context, tasks))

    @override
    def close(self) -> None:
        super().close()
        self._context.stop()

    def _hosts(self) -> Hosts:
        return frozenset(self._executors().values())

    def _executors(self) -> dict[str, str]:
        """The host of each executor, by the name under which a task can ask for it."""
        active = self._context._jsc.sc().statusStore().executorList(True)
        listed = (active.apply(number) for number in range(active.size()))
        hosts = {each.id(): each.hostPort().rpartition(":")[0] for each in listed}
        return {f"executor_{host}_{id}": host for id, host in hosts.items() if id != "driver"}


class _SparkJob:
    def __init__(self, context: SparkContext, title: str, assignments: RDD[bytes]) -> None:
        self._context, self._group = context, f"chrysaor-{os.urandom(8).hex()}"
        self.ended = ThreadPoolExecutor(1).submit(self._run, title, assignments)

    def release(self, *, kill: bool) -> None:
        if kill and not self.ended.done():
            self._context.cancelJobGroup(self._group)

    def _run(self, title: str, assignments: RDD[bytes]) -> str:
        try:
            self._context.setJobGroup(self._group, title, interruptOnCancel=True)
            assignments.foreach(carry_out)
        except Exception as error:
            return f"the Spark job failed: {_without_java_stack(error)}"
        return ""


def _distribute(context: SparkContext, items: list[tuple[bytes, list[str]]]) -> RDD[bytes]:
    """A partition for each item, which prefers its places. Only the Scala API can say that."""
    jvm: Any = context._jvm
    sequence, pair = jvm.PythonUtils.toSeq, jvm.scala.Tuple2
    located = sequence([pair(item, sequence(places)) for item, places in items])
    partitions = context._jsc.sc().makeRDD(located, jvm.scala.reflect.ClassTag.AnyRef())
    return RDD(partitions.toJavaRDD(), context, NoOpSerializer())


def _check_standalone_master(master: str) -> None:
    """Spark itself would try for a minute, and then give no reason."""
    if not master.startswith("spark://"):
        return
    for address in master.removeprefix("spark://").split(","):
        url = urlsplit(f"//{address}")
        with suppress(OSError), socket.create_connection((url.hostname, url.port or 7077), 5):
            return
    raise EngineError(f"no Spark master answers at {master}; start it, or correct `master`")


def _without_java_stack(error: Exception) -> str:
    return "\n".join(line for line in str(error).splitlines() if line[:1] not in ("", "\t"))
