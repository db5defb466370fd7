"""One run, from its input to its published output."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import chain

from chrysaor.digests import digest_of
from chrysaor.errors import JobError, NotDeterministicError
from chrysaor.proxy.choice import Chooser
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.data_sets import stored_phase
from chrysaor.proxy.delivery import Destination
from chrysaor.proxy.drills import Drills
from chrysaor.proxy.driver import Driver, Session
from chrysaor.proxy.fleet import Fleet
from chrysaor.proxy.inputs import Inputs, LocalFiles
from chrysaor.proxy.installed import installation, sources_of
from chrysaor.proxy.journal import Journal, new_run_id
from chrysaor.proxy.ledger import RunLedger
from chrysaor.proxy.lost_outputs import forget_lost_outputs
from chrysaor.proxy.options import Options
from chrysaor.proxy.phase import Paths, Phase
from chrysaor.proxy.receipt import make_receipt
from chrysaor.proxy.replicas import split_replicas
from chrysaor.proxy.roster import clouds_for, eligible
from chrysaor.proxy.staging import Stager
from chrysaor.proxy.steps import Finale, Split, lay_out, splits_of
from chrysaor.proxy.tracker import Tracker
from chrysaor.proxy.whole_job import WholeJob
from chrysaor.proxy.workload import Workload
from chrysaor.task.attempt import RUNS, Site


class Run:
    """Making one checks the options and the clouds' configuration, and contacts nobody."""

    def __init__(
        self,
        workload: Workload,
        inputs: Inputs,
        options: Options,
        output: str = "",
        *,
        clouds: Sequence[Cloud] = (),
        files: LocalFiles | None = None,
    ) -> None:
        """`clouds` take the place of those that the options name."""
        self.workload, self.inputs, self.options = workload, inputs, options
        self._configured = clouds or clouds_for(options)
        replicas = (replica for _, replica, _ in inputs.replicas)
        self.clouds: Sequence[Cloud] = eligible(self._configured, options, replicas)
        self.files = files or LocalFiles(inputs, workload, options)
        self.stored = [
            (source, stored_phase(name, options.rules, self.clouds))
            for source, name in inputs.data_sets
        ]
        stored = [phase for _, phase in self.stored]
        self.chooser = Chooser(self.clouds, workload, inputs, self.files, stored, options)
        self.clouds = self.chooser.in_order()
        self._drills = Drills(options.inject, [cloud.name for cloud in self.clouds])
        self.tracker = Tracker(workload.name, output, options, self.clouds)

    @asynccontextmanager
    async def session(self, run_id: str) -> AsyncIterator[Session]:
        options, area = self.options, f"{RUNS}/{run_id}"
        site = Site("", "", {}, None, options.memory, options.task_timeout, self.workload.packages)
        hidden = {variable for cloud in self._configured for variable in cloud.variables}
        async with Fleet(self.clouds, site, area, self.tracker, hidden=hidden) as fleet:
            for _, phase in self.stored:
                fleet.claim(phase.area or area)
            try:
                yield Session(fleet, Stager(self.files.root, area), self._drills, self.tracker)
            finally:
                self.files.abandoned.set()

    async def splits(self, driver: Driver) -> list[Split]:
        """In the order of the job's inputs; within one, files, then replicas, then data sets."""
        workload, options = self.workload, self.options
        splits = await asyncio.to_thread(self.files.cut)
        splits += await split_replicas(self.inputs.replicas, workload, options, driver.run)
        for source, phase in self.stored:
            splits += splits_of(phase.sources, options, source)
        return sorted(splits, key=lambda split: list(workload.formats).index(split.source))

    async def execute(self, destination: Destination) -> None:
        with ExitStack() as stack:
            stack.enter_context(destination)
            journal = None
            if destination.name:
                journal = stack.enter_context(Journal(destination.name, self._binding()))
            run_id = journal.run if journal else new_run_id()
            finale = destination.finale(run_id, self.workload.part_name)
            ledger = RunLedger(self.options, self.clouds, self.tracker, journal)
            async with self.session(run_id) as session:
                if finale.area:
                    session.fleet.claim(finale.area)
                is_worth_resuming = journal is not None
                try:
                    async with journal.syncing() if journal else nullcontext():
                        await self._compute(session, ledger, journal, finale)
                    await asyncio.to_thread(self._publish, destination, ledger.phases)
                    is_worth_resuming = False
                except (JobError, NotDeterministicError) as error:
                    is_worth_resuming = False
                    if isinstance(error, NotDeterministicError):
                        self.tracker.absolve()
                    raise
                finally:
                    if not is_worth_resuming or not any(phase.results for phase in ledger.phases):
                        await _tidy(session.fleet, destination, journal, is_worth_resuming)
        for drill in self._drills.unfired():
            self.tracker.say(f"the drill {drill} never fired: that cloud was given no such task")

    def _binding(self) -> str:
        options, rules = self.options, self.options.rules
        code = [self.workload.blob.digest, installation(), sources_of(self.workload.packages)]
        # Embedded clouds are called a, b and c. Their votes must not pass for those of real ones.
        is_embedded = self.tracker.report.embedded
        return digest_of([rules.f, rules.t, options.replication, is_embedded, *code])

    async def _compute(
        self, session: Session, ledger: RunLedger, journal: Journal | None, finale: Finale
    ) -> None:
        rules, names = self.options.rules, list(session.fleet.clouds)
        if not self.stored:  # Where a data set is decides who starts.
            session.fleet.warm(names[: max(rules.f, rules.t) + 1])
        async with Driver(session, rules, names, ledger) as driver:
            layout = partial(
                lay_out, self.workload, await self.splits(driver), self.options, finale
            )
            # A whole job is journalled once it has won its vote, and then only delivery is left.
            computed = (phase for phase in layout() if not phase.is_stored)
            if self.options.replication == "job" and not ledger.remembers(next(computed)):
                whole_job = WholeJob(session, rules, layout)
                if winners := await whole_job.vote():
                    last = whole_job.enter(winners, ledger)
                    if finale.deliver_to:
                        await self.fetch(session, last, finale.deliver_to)
                    return
                self.tracker.say("the vote on the whole job gave no output; voting on each task")
            for phase in layout():
                if journal and phase.area and not phase.is_stored:
                    await forget_lost_outputs(journal, phase, session.fleet)
                await driver.run(phase)

    async def fetch(self, session: Session, phase: Phase, deliver_to: Paths) -> None:
        """Deliver outputs that were accepted earlier."""
        stored = replace(phase, reads={}, shuffles=None, deliver_to=deliver_to, is_stored=True)
        async with Driver(session, self.options.rules, list(session.fleet.clouds)) as driver:
            await driver.run(stored)

    def _publish(self, destination: Destination, phases: Sequence[Phase]) -> None:
        self.files.check_unchanged()
        receipt = make_receipt(self.workload, phases, self.tracker.report, self.files.piece_size)
        destination.publish(phases[-1], receipt)


async def _tidy(
    fleet: Fleet, destination: Destination, journal: Journal | None, may_resume: bool
) -> None:
    if journal and may_resume and journal.voters:
        return  # This try added nothing, but an earlier one did.
    areas = {fleet.area: journal.voters if journal else ()} | destination.obsolete()
    if journal:
        journal.discard()  # First, so that no later run takes over areas that are being removed.
    await fleet.discard(areas, chain.from_iterable(areas.values()))
