"""Keeps the accepted results of a run: for the journal, the report and the receipt."""

from collections.abc import Sequence

from chrysaor.digests import digest_of
from chrysaor.errors import InputError, NoQuorumError
from chrysaor.protocol.events import Rules
from chrysaor.protocol.quorum import has_quorum
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.journal import Journal
from chrysaor.proxy.options import Options
from chrysaor.proxy.phase import Phase, Verified
from chrysaor.proxy.tracker import Tracker
from chrysaor.task.spec import Task
from chrysaor.text import one_line

# Their identity does not cover the content of the files that they look at.
_NEVER_JOURNALLED = ("list", "survey")


def still_stands(result: Verified, rules: Rules, clouds: Sequence[Cloud]) -> bool:
    """Whether votes from an earlier run make a quorum under this run's rules and keys."""
    pinned = {cloud.name: cloud.config.key for cloud in clouds}
    manifest = digest_of(result.manifest)
    seats = [
        seat
        for seat, vote in zip(result.seats, result.votes, strict=True)
        if pinned.get(vote.cloud, "") in (None, vote.key) and vote.is_for(manifest)
    ]
    return has_quorum(seats, rules.f, rules.t)


class RunLedger:
    def __init__(
        self, options: Options, clouds: Sequence[Cloud], tracker: Tracker, journal: Journal | None
    ) -> None:
        self._options, self._clouds, self._tracker = options, clouds, tracker
        self._journal = journal
        self.phases: list[Phase] = []

    def begin(self, phase: Phase) -> None:
        self.phases.append(phase)
        if not phase.is_stored:
            self._tracker.phase_began(phase.name, phase.tasks)

    def remembers(self, phase: Phase) -> bool:
        """Whether an earlier try got as far as to accept any of its tasks."""
        entries = self._journal.entries if self._journal else {}
        return any(digest_of(task) in entries for task in phase.tasks)

    def recall(self, phase: Phase) -> None:
        if phase in self.phases:
            return
        self.begin(phase)
        if phase.is_stored or not self._journal or not self._journal.entries:
            return
        for number, task in enumerate(phase.tasks):
            entry = self._journal.entries.pop(digest_of(task), None)
            if entry and still_stands(entry, self._options.rules, self._clouds):
                phase.results[number] = entry
                self._count(task, entry, resumed=True)

    def enter(self, phase: Phase, number: int) -> None:
        task, result = phase.tasks[number], phase.results[number]
        if result.manifest.result:
            if result.manifest.falsified:
                self._accept_forgery(task)
            elif self._journal and task.phase not in _NEVER_JOURNALLED:
                self._journal.append(result)
        self._count(task, result, resumed=False)

    def outvoted(self, cloud: str, task: Task) -> None:
        self._tracker.outvoted(cloud, task)

    def _count(self, task: Task, result: Verified, *, resumed: bool) -> None:
        self._tracker.accepted(task, result.manifest, digest_of(result.manifest), resumed=resumed)
        skipped, limit = self._tracker.report.skipped, self._options.skip_bad_records
        if len(skipped) > limit:
            raise InputError(
                one_line(
                    f"more than {limit} records are bad, such as {skipped[-1].file}, "
                    f"{skipped[-1].position}: {skipped[-1].cause}"
                )
            )

    def _accept_forgery(self, task: Task) -> None:
        rules = self._options.rules
        if rules.f or rules.t:
            raise NoQuorumError(
                f"the drills make more clouds lie alike than t={rules.t} allows for, and they won "
                f"the vote on {task.label}. Real liars would not have been noticed; these were, "
                "only because they are a drill, so there is no output"
            )
        self._tracker.say(f"a drill falsified {task.label}, and without replication that stands")
