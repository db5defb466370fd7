"""The one snapshot of a run, which the terminal, `--json` and the status page all show.

Text in it may come from a job or a cloud. Whoever shows it must keep it text.
"""

from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from chrysaor.planning.prices import Cost
from chrysaor.task.spec import Skipped

type Fate = Literal["running", "voted", "verified", "outvoted", "failed", "cancelled"]


class Execution(Struct, gc=False):
    task: str
    cloud: str
    began: float  # When it was sent, in seconds since the start of the run.
    ended: float | None = None
    fate: Fate = "running"
    vote: str = ""  # The start of its manifest's digest.
    seconds: float = 0  # How long it ran, by the cloud's own word.
    cpu_seconds: float = 0
    is_repeat: bool = False  # It is more than a task without faults would have needed.

    @property
    def phase(self) -> str:
        return self.task.rpartition("-")[0]


class Dispute(Struct):
    task: str
    accepted: str  # The winning vote, or nothing while there is none.
    executions: list[Execution]


class PhaseReport(Struct):
    name: str
    tasks: int
    verified: int = 0


class CloudReport(Struct):
    engine: str
    state: Literal["unused", "up", "down"] = "unused"
    executions: int = 0
    running: int = 0
    outvoted: int = 0
    outvoted_on: list[str] = []
    bad_copies: int = 0  # Outputs that it voted for and then did not have.
    outages: int = 0
    outage_times: list[float] = []
    reason: str = ""  # For its last outage.
    busy_seconds: float = 0
    bytes_in: int = 0
    bytes_out: int = 0
    cost: Cost | None = None
    key: str = ""
    versions: dict[str, str] = {}


class Report(Struct, kw_only=True):
    job: str
    output: str
    state: Literal["running", "verified", "unverified", "failed"] = "running"
    error: str = ""
    started: float = 0  # Seconds since 1970.
    page: str = ""  # The address of its status page, while that is served.
    f: int
    t: int
    replication: str
    embedded: bool
    tasks: dict[str, int]
    executions: int = 0
    resumed: int = 0
    bytes_moved: int = 0
    cost: Cost | None = None  # Only if all the clouds that it used have prices.
    clouds: dict[str, CloudReport]  # In order of preference.
    counters: dict[str, int] = {}
    skipped: list[Skipped] = []
    phases: list[PhaseReport] = []
    disputes: list[Dispute] = []
    seconds: float = 0
    timeline: list[Execution] = []

    def brief(self) -> Report:
        """Without the lists that grow with the job."""
        clouds = {name: replace(cloud, outvoted_on=[]) for name, cloud in self.clouds.items()}
        return replace(self, clouds=clouds, skipped=[], disputes=[], timeline=[])

    def summary(self) -> dict[str, Any]:
        """All but the timeline, as plain data."""
        summary: dict[str, Any] = msgspec.to_builtins(replace(self, timeline=[]))
        del summary["timeline"]
        return summary
