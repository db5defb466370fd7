"""The whole check, and what it showed, in words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from chrysaor.audit.chain import Chain, follow, outputs_of
from chrysaor.audit.opening import open_receipt, refuted
from chrysaor.audit.originals import compare_input, compare_job, files_read
from chrysaor.audit.outputs import Parts, open_output
from chrysaor.audit.votes import Keys, count_votes
from chrysaor.digests import digest_of
from chrysaor.proxy.receipt import Predicate
from chrysaor.proxy.workload import Workload
from chrysaor.signing import PublicKey
from chrysaor.sizes import format_size
from chrysaor.text import counted, one_line

_SHOWN = 20  # Rows of one kind.


@dataclass(frozen=True)
class Expectations:
    """What the reader knows or demands, apart from the receipt."""

    keys: Keys | None = None
    f: int = 0
    t: int = 0
    job: Workload | None = None
    inputs: Sequence[str] = ()
    reducers: int | None = None


@dataclass(frozen=True)
class Verdict:
    address: str
    expected: Expectations
    predicate: Predicate
    chain: Chain
    tally: Counter[tuple[str, PublicKey]]
    has_parts: bool

    def __str__(self) -> str:
        rules = f"f={self.predicate.f}, t={self.predicate.t}"
        headline = f"Consistent: {self.address} matches its receipt, which claims {rules}"
        if self.expected.keys is not None and (self.predicate.f or self.predicate.t):
            headline = f"Verified: a quorum of your clouds signed {self.address} at {rules}"
        elif self.expected.keys is not None:
            headline = f"Signed: your clouds signed {self.address}, but did not vote on it"
        rows = (f"  {label:9} {text}" for label, text in self._rows())
        return "\n".join(map(one_line, [headline, *rows, *self._caveats()]))

    def _rows(self) -> Iterator[tuple[str, str]]:
        chain, last = self.chain, self.chain.steps[-1].last
        size = sum(v.segments[0][0] if v.segments else v.manifest.output.size for v in last)
        parts = f"{counted(len(last), 'part')}, {format_size(size)}"
        yield "output", f"{digest_of(outputs_of(last))}  {parts}"
        yield "program", self.predicate.program + "  is your job" * bool(self.expected.job)
        yield "input", chain.plan.input + "  is your input" * bool(self.expected.inputs)
        yield from _some("file", [f"{f.name} ({format_size(f.size)})" for f in files_read(chain)])
        yield from _some(
            "data set", [f"{digest_of(outputs_of(p.tasks))}  {p.name}" for p in chain.data_sets]
        )
        votes = sorted(self.tally.items())
        yield from _some(
            "cloud", [f"{key}  {name}, {counted(n, 'task')}" for (name, key), n in votes]
        )
        yield from _some("counter", [f"{k} = {n}" for k, n in self.predicate.counters.items()])
        if chain.skipped:
            yield "skipped", counted(chain.skipped, "bad record")

    def _caveats(self) -> Iterator[str]:
        expected, predicate = self.expected, self.predicate
        if expected.keys is None:
            yield "Only consistency was checked: anybody can make such a receipt. Pass --clouds."
        if not (predicate.f or predicate.t):
            yield "The run was unreplicated: each task ran once, and nothing checked its result."
        elif not predicate.t:
            yield "At t=0 a single cloud could have made all of this up."
        if predicate.embedded:
            yield "The run had embedded clouds, which share a machine and are not independent."
        if not self.has_parts:
            yield "The data set's bytes are in the clouds. They are checked when they are read."
        if not expected.job:
            yield "The program was not compared with a job of yours. Pass --job."
        if self.chain.data_sets:
            yield "How a data set was made is in its own receipt: verify that too."
        if not expected.inputs:
            yield "The input was not compared with yours. Pass --input."


def verify(address: str, expected: Expectations) -> Verdict:
    """Raises VerificationError with the first thing that is wrong."""
    output = open_output(address)
    statement = open_receipt(output.receipt)
    predicate, chain = statement.predicate, follow(statement)
    if max(predicate.f, predicate.t) < expected.f or predicate.t < expected.t:
        how = "was at" if predicate.f or predicate.t else "was unreplicated:"
        raise refuted(
            f"the run {how} f={predicate.f}, t={predicate.t}, which is less than "
            f"f={expected.f}, t={expected.t}; to accept that, pass -f and -t"
        )
    tally = count_votes(predicate, expected.keys)
    output.compare(statement.subject, chain.steps[-1].last)
    if expected.job:
        compare_job(expected.job, expected.reducers, predicate, chain)
    if expected.inputs:
        compare_input(expected.inputs, chain, expected.job, predicate.piece_size)
    return Verdict(address, expected, predicate, chain, tally, isinstance(output, Parts))


def _some(label: str, texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    yield from ((label, text[:500]) for text in texts[:_SHOWN])
    if len(texts) > _SHOWN:
        yield label, f"and {len(texts) - _SHOWN:,} more"
