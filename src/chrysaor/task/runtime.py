"""What each kind of job provides in order to run as tasks."""

from abc import ABC, abstractmethod
from pkgutil import resolve_name

from chrysaor.formats.base import Format
from chrysaor.task.spec import Fault, Output
from chrysaor.task.workspace import Workspace

_RUNTIMES = {
    "python": "chrysaor.task.python:PythonRuntime",
    "streaming": "chrysaor.hadoop.streaming.runtime:StreamingRuntime",
    "jar": "chrysaor.hadoop.jar.runtime:JarRuntime",
}


class FaultError(Exception):
    """The job's own failure, from a runtime that can describe it better than a traceback can."""

    def __init__(self, fault: Fault, explanation: str) -> None:
        super().__init__(explanation)
        self.fault = fault


class Runtime(ABC):
    """Made anew for each attempt, in a fresh process whose working folder has the job's files."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.task = workspace.task

    @abstractmethod
    def format(self) -> Format:
        """How the files of the task's source are cut and read."""

    @abstractmethod
    def run(self) -> Output:
        """Run a map, reduce or sample task, and write its output through the workspace."""

    def position(self) -> str:
        """The record that is being worked on, in words, for when an exception escapes."""
        return ""


def runtime_for(workspace: Workspace) -> Runtime:
    runtime: Runtime = resolve_name(_RUNTIMES[workspace.program.kind])(workspace)
    return runtime
