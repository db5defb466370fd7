"""Makes a workload of a job that is written in Python."""

__lazy_modules__ = ["chrysaor.hadoop.streaming.mrjob_scripts", "chrysaor.job.pickling"]

import pickle
import sys
from contextlib import chdir, redirect_stdout
from pathlib import Path
from sysconfig import get_python_version

import msgspec

from chrysaor.agg import Aggregator
from chrysaor.errors import JobError, UsageError
from chrysaor.formats import resolve
from chrysaor.hadoop.streaming.mrjob_scripts import from_script
from chrysaor.job import context
from chrysaor.job.apps import APPS
from chrysaor.job.loading import Pickled, Settings, load_file
from chrysaor.job.model import Job
from chrysaor.job.pickling import pickle_classes, pickle_job
from chrysaor.job.shipping import Shipment
from chrysaor.outputs import OUTPUT_FORMATS, TABLE_FORMATS
from chrysaor.proxy.options import Options
from chrysaor.proxy.workload import StepShape, Workload
from chrysaor.task.faults import describe
from chrysaor.task.spec import Program
from chrysaor.text import quoted, suggestion


def job_file(name: str) -> Path:
    path = APPS.get(name) or Path(name).resolve()
    if not path.is_file():
        raise UsageError(f"{name}: there is no such job; give a .py file, or {', '.join(APPS)}")
    if path.suffix != ".py":
        raise UsageError(f"{name} is not a job; give a .py file, or {', '.join(APPS)}")
    return path


def from_file(name: str, options: Options) -> Workload:
    path = job_file(name)
    shipment = Shipment()
    shipment.add_source(path, path.parent)
    if shipment.packages & {"mrjob", "mrjob.job"}:
        return from_script(name, path, shipment, options)
    context.current.params = options.params
    try:
        # As in a task: its side files are at hand, and what it prints is not our output.
        with chdir(path.parent), redirect_stdout(sys.stderr):
            job = load_file(path)
    except UsageError:
        raise
    except ModuleNotFoundError as error:
        raise UsageError(f"{path.name} needs {error.name}, which is not installed here") from None
    except (Exception, SystemExit) as error:
        traceback = describe(error, path.parent)[1]
        raise JobError(f"{path.name} failed while it was loaded\n{quoted(traceback)}") from None
    return _workload(name, job, path.name, shipment, options)


def from_object(
    job: Job, options: Options, *, travels: bool = True, reads_data_set: bool = False
) -> Workload:
    shipment = Shipment()
    classes = pickle_classes() if reads_data_set else ()
    entry = Pickled(pickle_job(job, shipment) if travels else b"", get_python_version(), classes)
    mapper = next(iter(job.steps[0].mappers.values()))
    name = getattr(getattr(mapper, "function", mapper), "__name__", "job")
    return _workload(name, job, entry, shipment, options)


def _workload(
    name: str, job: Job, entry: str | Pickled, shipment: Shipment, options: Options
) -> Workload:
    shipment.add_side_files(job.files, Path(job.folder))
    shipment.add_side_files(options.files, Path.cwd())
    output_format = options.output_format or job.output
    if output_format not in OUTPUT_FORMATS:
        hint = suggestion(output_format, OUTPUT_FORMATS)
        raise UsageError(f"there is no output format {output_format}; {hint}")
    if output_format == "parquet":  # Its version is in each part, so the handshake should list it.
        shipment.packages.add("pyarrow.parquet")
    params = pickle.dumps(dict(sorted(options.params.items())), protocol=5)
    settings = Settings(entry, params, options.encoding, options.skip_bad_records, output_format)
    steps = [
        StepShape(
            step.reducer is not None,
            step.reducers,
            combines=step.combiner is not None or isinstance(step.reducer, Aggregator),
            is_sampled=step.partitioner == "range",
        )
        for step in job.steps
    ]
    return Workload(
        name,
        Program("python", msgspec.msgpack.encode(settings), shipment.files),
        steps,
        {source: resolve(format, options.encoding) for source, format in job.formats.items()},
        tuple(sorted(shipment.packages)),
        writes_table=output_format in TABLE_FORMATS,
        sources=shipment.sources,
    )
