"""A job: one or more steps of map, shuffle and reduce."""

import copy
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from chrysaor.agg import Aggregator
from chrysaor.errors import UsageError
from chrysaor.formats import Format, resolve
from chrysaor.outputs.names import checked_names
from chrysaor.task.spec import MAX_PARTITIONS

if TYPE_CHECKING:
    from chrysaor.result import Inputs, Result

type Function = Callable[..., Any]
type Partitioning = Literal["hash", "range"] | Callable[[Any, int], int]


@dataclass(frozen=True)
class batch:
    """Marks a mapper or reducer that takes a Polars frame and returns one with `key` and `value`.

    A mapper gets the columns of the input; for text that is `line`. A reducer gets `key` and
    `value`, sorted, with all the values of a key in the same frame. If it is given a class, that
    is instantiated once for each task, as for any mapper or reducer.
    """

    function: Function

    def __call__(self, frame: Any) -> Any:
        return self.function(frame)


@dataclass(frozen=True)
class Step:
    mappers: Mapping[str, Function | None]  # By the name of their input; "" if there is one.
    combiner: Function | None
    reducer: Function | None
    partitioner: Partitioning
    sort_values: bool | Function
    reducers: int | None

    def __post_init__(self) -> None:
        for function in (*self.mappers.values(), self.combiner, self.reducer):
            if function is not None and not callable(function):
                raise UsageError(f"a mapper, combiner or reducer is a function, not {function!r}")
            if function in (sum, min, max):
                name = function.__name__
                raise UsageError(f"the built-in {name} yields no pairs; use agg.{name}")
        if self.partitioner not in ("hash", "range") and not callable(self.partitioner):
            raise UsageError('partitioner is "hash", "range" or a function of (key, partitions)')
        if type(self.sort_values) is not bool and not callable(self.sort_values):
            raise UsageError(
                "sort_values is True, or a function that gives what to sort a value by"
            )
        if self.reducers is not None and self.reducers not in range(1, MAX_PARTITIONS + 1):
            raise UsageError(f"reducers must be from 1 to {MAX_PARTITIONS}")
        if self.reducer is None and (
            self.combiner or self.sort_values or self.reducers or self.partitioner != "hash"
        ):
            raise UsageError("a step without a reducer has no shuffle; add reducer=agg.identity")
        if isinstance(self.combiner, batch):
            raise UsageError("a combiner cannot be a batch function; group in the batch mapper")
        if isinstance(self.reducer, Aggregator):
            if self.combiner not in (None, self.reducer):
                raise UsageError(f"{self.reducer} brings its own combiner; leave combiner= out")
        elif isinstance(self.combiner, Aggregator) and self.combiner.finish:
            raise UsageError(f"{self.combiner} cannot combine: a mean of means is not the mean")


class Job:
    """A MapReduce job.

    `mapper(record)`, `combiner(key, values)` and `reducer(key, values)` yield `(key, value)`
    pairs. A class in place of a function is instantiated once for each task, and then called.

    Args:
        mapper: A function, or a dict with one for each named input.
        reducer: Without one, the job is map-only and its output is in the order of the input.
        format: "text", "csv", "jsonl", "parquet" or an object such as `Csv(delimiter=";")`;
            or a dict with one for each named input.
        partitioner: "hash"; "range", for one total order across the parts; or a function from
            `(key, partitions)` to a partition number.
        sort_values: True to give the reducer sorted values, or a function from a value to what
            it is sorted by.
        reducers: How many reduce tasks there are. Chosen from the input's size if left out.
        output: "text", "lines", "csv", "jsonl" or "parquet".
        columns: Names for the columns of CSV, JSON Lines or Parquet output.
        files: Side files and folders, relative to the job's own file. Tasks open them by name.
    """

    def __init__(
        self,
        mapper: Function | Mapping[str, Function],
        *,
        combiner: Function | None = None,
        reducer: Function | None = None,
        format: str | Format | Mapping[str, str | Format] = "text",
        partitioner: Partitioning = "hash",
        sort_values: bool | Function = False,
        reducers: int | None = None,
        output: str = "text",
        columns: Sequence[str] = (),
        files: Sequence[str | os.PathLike[str]] = (),
    ) -> None:
        mappers = dict(mapper) if isinstance(mapper, Mapping) else {"": mapper}
        formats = format if isinstance(format, Mapping) else dict.fromkeys(mappers, format)
        if not mappers or None in mappers.values():
            raise UsageError("a job needs a mapper")
        if formats.keys() != mappers.keys():
            raise UsageError("mapper= and format= must name the same inputs")
        self.formats = {name: resolve(formats[name]) for name in mappers}
        self.steps: tuple[Step, ...] = (
            Step(mappers, combiner, reducer, partitioner, sort_values, reducers),
        )
        self.output, self.columns = output, checked_names(columns)
        names = [files] if isinstance(files, (str, Path)) else files
        self.files = tuple(os.fspath(name) for name in names)
        self.folder = str(Path(sys._getframe(1).f_globals.get("__file__", "")).parent.absolute())

    def then(
        self,
        mapper: Function | None = None,
        *,
        combiner: Function | None = None,
        reducer: Function | None = None,
        partitioner: Partitioning = "hash",
        sort_values: bool | Function = False,
        reducers: int | None = None,
    ) -> Job:
        """This job with one more step, whose `mapper(key, value)` gets the pairs so far."""
        longer = copy.copy(self)
        longer.steps += (Step({"": mapper}, combiner, reducer, partitioner, sort_values, reducers),)
        return longer

    def run(
        self, inputs: Inputs, output: str | os.PathLike[str] | None = None, **options: Any
    ) -> Result:
        """Run the job in the clouds. It takes the command line's options by keyword.

        Iterating the result gives the verified pairs, whether or not there is an `output`.
        """
        from chrysaor.api import run_job

        return run_job(self, inputs, output, options)

    def run_here(
        self, inputs: Inputs, output: str | os.PathLike[str] | None = None, **options: Any
    ) -> Result:
        """Run each task once in this process, unverified, so that pdb and unit tests work."""
        from chrysaor.api import run_job_here

        return run_job_here(self, inputs, output, options)
