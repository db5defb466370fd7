"""Makes a workload of an mrjob script, with the steps that its Hadoop runner would submit."""

import runpy
import shlex
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Any, NoReturn

from chrysaor.errors import JobError, UsageError
from chrysaor.hadoop.streaming.properties import Properties, unsupported
from chrysaor.hadoop.streaming.settings import PYTHON, Command, Step
from chrysaor.hadoop.streaming.steps import make_step
from chrysaor.hadoop.streaming.workload import make_workload
from chrysaor.job.shipping import Shipment
from chrysaor.proxy.options import Options
from chrysaor.proxy.workload import Workload
from chrysaor.task.faults import describe
from chrysaor.text import quoted

type Description = dict[str, Any]  # What mrjob hands to a runner.

_TASK = (PYTHON, "-P", "-m", "chrysaor.hadoop.streaming.mrjob_task")
_SORT_VALUES = {
    "stream.num.map.output.key.fields": 2,
    "mapreduce.partition.keypartitioner.options": "-k1,1",
    "mapred.partitioner.class": "KeyFieldBasedPartitioner",
}
_UNSUPPORTED_SWITCHES = ("setup", "py_files", "hadoop_extra_args", "conf_paths")


class _Described(BaseException):
    """Ends the script at the point where it would start a runner."""


def from_script(name: str, path: Path, shipment: Shipment, options: Options) -> Workload:
    """`shipment` has the script and the modules that it imports."""
    for option in ("encoding", "skip_bad_records", "output_format"):
        if getattr(options, option):
            raise UsageError(f"--{option.replace('_', '-')} does not apply to an mrjob script")
    job = _describe(path, options.params)
    for switch in _UNSUPPORTED_SWITCHES:
        if job.get(switch):
            raise unsupported(f"mrjob's option {switch}")

    files = [*job["upload_files"], *job["upload_dirs"]]
    arguments = [path.name]
    for argument in job["extra_args"]:
        if isinstance(argument, dict):  # A file that an option names.
            inside = argument["name"] or Path(argument["path"]).name
            files.append(f"{argument['path']}#{inside}")
            argument = inside
        arguments.append(argument)
    shipment.add_side_files(options.files, Path.cwd())
    steps = [_step(job, number, arguments, options) for number in range(len(job["steps"]))]
    return make_workload(name, steps, shipment, files, job["upload_archives"])


def _describe(path: Path, params: Mapping[str, Any]) -> Description:
    """Run the script as its user would, with `--param NAME=VALUE` as its `--NAME=VALUE`."""
    try:
        from mrjob.job import MRJob
    except ModuleNotFoundError as error:
        raise UsageError(f"mrjob needs {error.name} here; install chrysaor[mrjob]") from None

    def execute(job: MRJob) -> NoReturn:
        job.options.runner = "inline"  # Whichever it names, no runner is loaded but this one.
        raise _Described(job._runner_kwargs())

    def make_runner(job: MRJob) -> NoReturn:
        raise UsageError(f"{path.name} starts a runner itself; end it with `YourJob.run()`")

    switches = [f"--{name}={value}" if value else f"--{name}" for name, value in params.items()]
    with ExitStack() as stack:
        stack.enter_context(redirect_stdout(sys.stderr))
        for owner, attribute, value in (
            (MRJob, "execute", execute),
            (MRJob, "make_runner", make_runner),
            (sys, "argv", [str(path), *switches]),
            (sys, "path", [str(path.parent), *sys.path]),
        ):
            stack.callback(setattr, owner, attribute, getattr(owner, attribute))
            setattr(owner, attribute, value)
        try:
            runpy.run_path(str(path), run_name="__main__")
        except _Described as described:
            description: Description = described.args[0]
            return description
        except UsageError:
            raise
        except ModuleNotFoundError as error:
            raise UsageError(f"{path.name} needs {error.name}, which is not installed") from None
        except SystemExit:
            raise UsageError(f"{path.name} refused its options, which come from --param") from None
        except Exception as error:
            traceback = quoted(describe(error, path.parent)[1])
            raise JobError(f"{path.name} failed while it was loaded\n{traceback}") from None
    raise UsageError(f"{path.name} runs no job; end it with `YourJob.run()`")


def _step(job: Description, number: int, arguments: list[str], options: Options) -> Step:
    step = job["steps"][number]
    if step["type"] != "streaming":
        raise UsageError(f"step {number + 1} is a {step['type']} step; only MRStep is supported")
    if step.get("input_manifest"):
        raise UsageError(f"step {number + 1} has a mapper_raw, which is not supported")

    def command(role: str) -> Command | None:
        if role not in step:
            return None
        if step[role]["type"] == "command":
            return tuple(shlex.split(step[role]["command"]))
        pre_filter = step[role].get("pre_filter") or ""
        return (*_TASK, pre_filter, *arguments, f"--step-num={number}", f"--{role}")

    return make_step(
        command("mapper") or ("cat",),
        command("combiner"),
        command("reducer") or "identity",
        Properties(_assignments(job, step, options)),
        job["cmdenv"] or {},
        input_format=job["hadoop_input_format"] if number == 0 else None,
        output_format=job["hadoop_output_format"],
        partitioner=job["partitioner"],
    )


def _assignments(
    job: Description, step: Description, options: Options
) -> Iterator[tuple[str, str]]:
    """Later ones win."""
    for properties in (
        {"mapreduce.job.reduces": options.reducers},
        _SORT_VALUES if job["sort_values"] else {},
        job["jobconf"],
        step.get("jobconf", {}),
        {} if "reducer" in step else {"mapreduce.job.reduces": 0},
    ):
        for name, value in properties.items():
            if value is not None:
                yield name, str(value).lower() if isinstance(value, bool) else str(value)
