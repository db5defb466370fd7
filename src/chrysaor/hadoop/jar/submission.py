"""Makes a workload of a job that the driver has submitted."""

from pathlib import Path

import msgspec

from chrysaor.errors import UsageError
from chrysaor.hadoop import archives
from chrysaor.hadoop.credentials import reaches_storage
from chrysaor.hadoop.jar.records import Message
from chrysaor.hadoop.jar.settings import JOB_JAR, ROOT, SHIM, SPLITS, Link, Settings
from chrysaor.hadoop.jar.splits import TASK_SIZE, Blocks, JobSplit, Range, SplitFiles, gather
from chrysaor.job.shipping import MAX_PROGRAM_SIZE
from chrysaor.proxy.options import Options
from chrysaor.proxy.workload import StepShape, Workload
from chrysaor.sizes import format_size
from chrysaor.task.spec import MAX_PARTITIONS, Program

# These change from one submission to the next, and would keep a run from being resumed.
_FLEETING = (
    "mapreduce.job.cache.archives.timestamps",
    "mapreduce.job.cache.files.timestamps",
    "mapreduce.job.submithost",
)


class Submission:
    def __init__(self, request: Message) -> None:
        self._request = request
        [[self.id, self._staged]] = request.all("job")
        self.folder = Path(self._staged)
        self.properties = dict(request.all("set"))
        self.reducers = int(self.properties.get("mapreduce.job.reduces", 1))
        self.name = self.properties.get("mapreduce.job.name") or self.id
        [[self._output_place, self.output]] = request.all("output") or [["", ""]]

    def check(self) -> None:
        get = self.properties.get
        stage = "reducer" if self.reducers else "mapper"
        is_new = get(f"mapred.{stage}.new-api") == "true"
        written = get(
            "mapreduce.job.outputformat.class" if is_new else "mapred.output.format.class"
        )
        is_null = str(written).endswith(".NullOutputFormat")
        if ".lib.db." in str(written) or not (self.output or is_null):
            raise UsageError(
                f"{self.name}: {written} does not write to an output folder. Each replica would "
                "write for itself, unverified; write files, and load those afterwards"
            )
        if get(name := "mapreduce.job.encrypted-intermediate-data") == "true":
            raise UsageError(f"{self.name}: {name} is not supported: clouds store map output as is")
        if not 0 <= self.reducers <= MAX_PARTITIONS:
            raise UsageError(f"{self.name}: a job has from 0 to {MAX_PARTITIONS:,} reduce tasks")

    def prepare(self, jar: Path, shim: Path, options: Options) -> tuple[Workload, SplitFiles]:
        """`jar` serves a job that names none."""
        tasks = gather(self._splits(), options.split_size or TASK_SIZE)
        files = {self._timeless(name): path for name, path in self._files(jar, shim).items()}
        if sum(path.stat().st_size for path in files.values()) > MAX_PROGRAM_SIZE:
            limit = format_size(MAX_PROGRAM_SIZE)
            raise UsageError(f"{self.name}: its jar and distributed cache pass the {limit} limit")
        contents = {name: path.read_bytes() for name, path in files.items()}
        settings = self._settings(tasks)
        for link in settings.links:
            if {"", ".", ".."} & set(link.name.split("/")):
                raise UsageError(f"{self.name}: the distributed cache cannot hold #{link.name}")
            if link.is_archive:
                archives.check(
                    link.place.rpartition("/")[2], contents.get(f"{ROOT}/{link.place}", b"")
                )
        program = Program("jar", msgspec.msgpack.encode(settings, order="sorted"), contents)
        step = StepShape(bool(self.reducers), self.reducers or None)
        workload = Workload(self.name, program, [step], {"": Blocks()}, sources=[*files.values()])
        return workload, SplitFiles(tasks, workload, options, self.folder)

    def _splits(self) -> list[JobSplit]:
        splits: list[JobSplit] = []
        for record in self._request:
            match record:
                case ["split", offset]:
                    splits.append(JobSplit(len(splits), int(offset)))
                case ["read", place, file, start, size]:
                    splits[-1].ranges.append(Range(place, file, int(start), int(size)))
        return splits

    def _files(self, jar: Path, shim: Path) -> dict[str, Path]:
        named = self.folder / JOB_JAR
        cached = {f"{ROOT}/{at}": self.folder / file for at, file, *_ in self._request.all("ship")}
        own = {SHIM: shim, JOB_JAR: named if named.exists() else jar, SPLITS: self.folder / SPLITS}
        return own | cached

    def _settings(self, tasks: list[list[JobSplit]]) -> Settings:
        properties = {
            name: self._timeless(value)
            for name, value in self.properties.items()
            if not (reaches_storage(name) or name.startswith(_FLEETING))
        }
        places = (
            f[0] for kind, *f in self._request if kind in ("scheme", "output", "read", "ship")
        )
        links = [
            Link(name, self._timeless(place), kind == "archive", is_code == "true")
            for name, place, kind, is_code in self._request.all("link")
        ]
        return Settings(
            properties | {"mapreduce.job.id": self.id},
            sorted({place.partition("/")[0] for place in places}),
            self._output_place or None,
            sorted({place for [place] in self._request.all("folder")}),
            links,
            [[(split.number, split.offset) for split in task] for task in tasks],
        )

    def _timeless(self, text: str) -> str:
        """The job's folder has a new name in each run."""
        return text.replace(self._staged, "/staging")
