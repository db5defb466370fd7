"""Runs each logical job as one map-only Hadoop Streaming job, with the cluster's own commands."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Annotated, override

from msgspec import Meta, Struct, json

from chrysaor.cloud.engines import EngineError, Report, Settings, spell
from chrysaor.cloud.engines.batch import BatchEngine
from chrysaor.cloud.engines.hadoop_submit import LET_IT_FINISH, StreamingJob, complaints
from chrysaor.cloud.engines.mailbox import Assignment
from chrysaor.cloud.frames import frame
from chrysaor.sizes import MB
from chrysaor.task.attempt import Site

_CONTAINERS_PER_NODE = 8  # What a NodeManager offers in cores, unless it is told otherwise.
_JVM_MEGABYTES = 512

_REQUIRED = {
    "mapreduce.map.speculative": "false",
    "mapreduce.map.failures.maxpercent": "100",  # One task's failure must not end the others.
    "mapreduce.input.lineinputformat.linespermap": "1",
    "mapreduce.output.fileoutputformat.compress": "false",
    "stream.map.input.ignoreKey": "true",
}
_IMPATIENT = {
    "yarn.resourcemanager.connect.max-wait.ms": "3000",
    "yarn.resourcemanager.connect.retry-interval.ms": "1000",
    "ipc.client.connect.max.retries": "1",
}
# A failed task's words stay in a log on its node, so a task that can say what is wrong, such as
# that Python is missing, says it in its output and succeeds. One that is killed is tried again.
# Hadoop reads reports from descriptor 3, and turns `chrysaor.python` into a variable.
_MAPPER = (
    """sh -c '"$chrysaor_python" -P -m chrysaor.cloud.engines.hadoop_task 3>&2 2>&1;"""
    """ test $? -lt 128'"""
)


class HadoopEngine(BatchEngine):
    class Options(Struct, forbid_unknown_fields=True):
        command: str = "hadoop"
        streaming_jar: str | None = None
        python: str = sys.executable
        archives: list[str] = []
        containers: Annotated[int, Meta(ge=1)] | None = None
        settings: Settings = {}

    def __init__(self, site: Site, options: Options, report: Report) -> None:
        self._options = options
        self._hadoop = _find_command(options.command)
        self._jar = _find_streaming_jar(self._hadoop, options.streaming_jar)
        self._cluster = spell(options.settings)
        nodes = self._count_nodes()
        if not nodes and not options.containers:
            raise EngineError(
                "Hadoop lists no running NodeManager. Check that HADOOP_CONF_DIR names the "
                "cluster's configuration, or set `containers` if the cluster grows on demand"
            )
        super().__init__(site, report, options.containers or nodes * _CONTAINERS_PER_NODE)

    @override
    def _submit(self, title: str, assignments: list[Assignment]) -> _HadoopJob:
        defaults = {
            "mapreduce.job.name": f"Chrysaor {title}",
            "mapreduce.map.memory.mb": str(self._site.memory // MB + _JVM_MEGABYTES),
            "mapreduce.map.java.opts": f"-Xmx{_JVM_MEGABYTES // 2}m",
            "chrysaor.python": self._options.python,
        }
        archives = ",".join(self._options.archives)
        arguments = [
            *_flags(defaults | self._cluster | _REQUIRED),
            *(["-archives", archives] if archives else []),
            *("-inputformat", "org.apache.hadoop.mapred.lib.NLineInputFormat"),
            *("-mapper", _MAPPER, "-numReduceTasks", "0"),
        ]
        commands = str(self._hadoop), str(self._hadoop.with_name("mapred")), str(self._jar)
        lines = json.Encoder().encode_lines(assignments)
        return _HadoopJob(StreamingJob(*commands, _flags(self._cluster), arguments, lines))

    def _count_nodes(self) -> int:
        flags = _flags(self._cluster | _IMPATIENT)
        command = [str(self._hadoop.with_name("mapred")), "job", *flags, "-list-active-trackers"]
        try:
            done = subprocess.run(command, capture_output=True, errors="replace", timeout=60)
            if not done.returncode:
                return sum(line.startswith("tracker_") for line in done.stdout.splitlines())
            reason = complaints(done.stderr.splitlines(), most=2)
        except subprocess.TimeoutExpired:
            reason = "no answer in a minute"
        raise EngineError(
            f"cannot reach YARN: {reason}\nCheck that `mapred job -list` works for the agent's user"
        )


class _HadoopJob:
    def __init__(self, job: StreamingJob) -> None:
        self._submitter = subprocess.Popen(
            [sys.executable, "-P", "-m", "chrysaor.cloud.engines.hadoop_submit"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # What ends the agent must leave it to clean up.
        )
        assert self._submitter.stdin is not None
        self._orders = self._submitter.stdin
        self._orders.write(frame(job))
        self._orders.flush()
        self.ended = ThreadPoolExecutor(1).submit(self._wait)

    def release(self, *, kill: bool) -> None:
        with suppress(BrokenPipeError), self._orders:
            self._orders.write(b"" if kill else LET_IT_FINISH)

    def _wait(self) -> str:
        assert self._submitter.stdout is not None
        with self._submitter.stdout as output:
            reason = output.read().decode(errors="replace").strip()
        self._submitter.wait()
        return reason


def _flags(settings: dict[str, str]) -> list[str]:
    return [word for name, value in settings.items() for word in ("-D", f"{name}={value}")]


def _find_command(name: str) -> Path:
    # A command that SSH runs often has a shorter PATH than the user's shell.
    found = shutil.which(Path(name).expanduser())
    if not found or not Path(found).with_name("mapred").exists():
        raise EngineError(
            f"there is no `{name}` with `mapred` beside it on the agent's machine; "
            "set `command` to the full path of the cluster's `hadoop`"
        )
    return Path(found)


def _find_streaming_jar(hadoop: Path, given: str | None) -> Path:
    home = hadoop.resolve().parent.parent
    folders = [
        Path(os.environ.get("HADOOP_HOME", home), "share/hadoop/tools/lib"),  # Apache's tarball
        Path("/usr/lib/hadoop-mapreduce"),  # EMR, older Dataproc
        Path("/usr/lib/hadoop"),  # Dataproc
    ]
    found = (jar for folder in folders for jar in sorted(folder.glob("hadoop-streaming*.jar")))
    jar = Path(given).expanduser() if given else next(found, None)
    if not jar or not jar.is_file():
        raise EngineError(f"cannot find {jar or 'hadoop-streaming.jar'}; set `streaming_jar`")
    return jar
