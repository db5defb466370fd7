"""Starts the JVM of one attempt, and says what its failure amounts to."""

import os
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from chrysaor.errors import InputError, UsageError
from chrysaor.hadoop.jar.records import Message, Record, encode, messages
from chrysaor.hadoop.jar.settings import SHIM
from chrysaor.hadoop.jar.shim import environment_with, find_hadoop
from chrysaor.hadoop.jar.site import write_site
from chrysaor.sizes import MB
from chrysaor.task.runtime import FaultError
from chrysaor.task.spec import Fault
from chrysaor.task.workspace import Workspace
from chrysaor.text import clip

_OPTIONS = (
    "-XX:ActiveProcessorCount=1",  # Which also chooses the serial collector.
    "-XX:-UsePerfData",
    "-XX:-OmitStackTraceInFastThrow",  # Or the compiler's timing would decide an error's vote.
    "-Djava.io.tmpdir=tmp",
    "-Dlog4j.configuration=chrysaor/log4j.properties",
    "-Dfile.encoding=UTF-8",
    "-Duser.language=en",
    "-Duser.timezone=UTC",
)
_OPTIONS_OF_THE_JOB = ("-D", "-ea", "-Xss", "--add-opens=", "--add-exports=")
_BESIDES_THE_HEAP = 200 * MB
_NEVER_THE_JOBS = {
    "java.io.IOError",
    "java.lang.ClassNotFoundException",
    "java.lang.LinkageError",
    "java.lang.OutOfMemoryError",
    "java.net.SocketException",
    "java.nio.file.FileSystemException",
    "org.apache.hadoop.fs.FSError",
    "org.apache.hadoop.util.DiskChecker$DiskErrorException",
}
_STATIC_INITIALIZER = "java.lang.ExceptionInInitializerError"  # A LinkageError, but the job's.


def run_shim(
    workspace: Workspace, folder: Path, properties: Mapping[str, str], order: Iterable[Record]
) -> Message:
    scratch, phase = workspace.scratch, workspace.task.phase
    (scratch / "order").write_text(encode(order))
    (folder / "tmp").mkdir(exist_ok=True)
    try:
        hadoop = find_hadoop()
    except UsageError as error:
        raise OSError(error) from None  # This cloud's lack, and no vote.
    heap = f"-Xmx{(workspace.site.memory - _BESIDES_THE_HEAP) // 2**20}m"
    write_site(scratch / "site", properties)
    environment = environment_with(workspace.folder / SHIM, scratch / "site")
    environment |= _job_variables(properties, phase)
    environment["HADOOP_CLIENT_OPTS"] = " ".join(
        [heap, *_OPTIONS, *_job_options(properties, phase)]
    )
    ran = subprocess.run([hadoop, "chrysaor.TaskRunner", scratch], cwd=folder, env=environment)
    with (scratch / "result").open("a+") as file:
        file.seek(0)
        result = next(messages(file), None)
    if result is None:
        raise OSError(f"its JVM ended with status {ran.returncode}, before the task did")
    if result.all("trace"):
        raise failure_in(result)
    return result


def failure_in(result: Message) -> Exception:
    [[trace]], causes = result.all("trace"), result.all("cause")
    for classes, message, _ in causes:
        lineage = classes.split()
        if lineage[0] == "chrysaor.TaskRunner$Unsupported":
            return InputError(message)
        if _NEVER_THE_JOBS.intersection(lineage) and _STATIC_INITIALIZER not in lineage:
            hint = "raise --memory\n" if "java.lang.OutOfMemoryError" in lineage else ""
            return OSError(hint + trace)
    code = next((line for *_, line in reversed(causes) if line), "")
    return FaultError(Fault("job", clip(causes[-1][0].split()[0]), clip(code)), trace)


def _job_options(properties: Mapping[str, str], phase: str) -> list[str]:
    """Those that the job's code can notice. The heap and the collector are the cloud's affair."""
    given = properties.get(f"mapreduce.{phase}.java.opts") or properties.get(
        "mapred.child.java.opts", ""
    )
    options = [word for word in shlex.split(given) if word.startswith(_OPTIONS_OF_THE_JOB)]
    for option in options:
        if len(option.split()) > 1:
            raise UsageError(f"{option}: the `hadoop` command cannot pass on a space in an option")
    return options


def _job_variables(properties: Mapping[str, str], phase: str) -> dict[str, str]:
    prefix = f"mapreduce.{phase}.env"
    listed = properties.get(prefix) or properties.get("mapred.child.env", "")
    variables = dict(item.strip().split("=", 1) for item in listed.split(",") if "=" in item)
    for name, value in properties.items():
        if name.startswith(f"{prefix}."):
            variables[name.removeprefix(f"{prefix}.")] = value
    return {
        name: os.path.expandvars(value)
        for name, value in variables.items()
        if not name.startswith(("HADOOP_", "JAVA_HOME"))  # They describe the user's installation.
    }
