"""No receipt passes for an output that the clouds did not compute from this job and input."""

import dataclasses
import json
import random
import shutil

import pytest
from msgspec.structs import replace

from chrysaor.audit.chain import follow
from chrysaor.audit.opening import open_receipt
from chrysaor.audit.verdict import Expectations, verify
from chrysaor.audit.votes import read_keys
from chrysaor.digests import canonical, digest, digest_of
from chrysaor.errors import UsageError, VerificationError
from chrysaor.formats.base import Piece
from chrysaor.proxy import ledger, run
from chrysaor.proxy.options import Options
from chrysaor.proxy.python_jobs import from_file
from chrysaor.proxy.receipt import Subject, seal
from chrysaor.signing import Signer, Vote, ballot
from chrysaor.task.blob import output_of
from chrysaor.task.spec import Blob, Output
from tests.harness import Cli, prose
from tests.trust.documents import places, with_value
from tests.trust.linked import cloud, signer_of, write_clouds

RANKING = """
    from chrysaor import Job, agg, count

    def words(line):
        count("lines")
        return [(word, 1) for word in line.split()]

    job = Job(mapper=words, reducer=agg.sum, reducers=2, output="csv").then(
        lambda word, n: [(n, word)], reducer=agg.identity, partitioner="range", reducers=2
    )
"""
TEXT = prose(20)
NOT_SIGNED_BY_CLOUDS = {"chrysaor", "cloud", "embedded", "job", "name", "replica", "replication"}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A run with every kind of phase: list, survey, map, reduce, sample, shape and write."""
    cli = Cli(tmp_path_factory.mktemp("forgeries"))
    cli.write("in.txt", TEXT)
    cli.write("replica/more.txt", "w1 w2\n")
    replica = {"replicas.books": str(cli.folder / "replica")}
    clouds = write_clouds(cli, *(cloud(cli, name, **replica) for name in "abc"))
    job = cli.write("ranking.py", RANKING)
    cli.run(job, "in.txt", "replicas:books", "--clouds", clouds, "--split-size", 500)
    return cli


class Forger:
    def __init__(self, cli, out):
        self.cli, self.out = cli, shutil.copytree(cli.folder / "out", out)
        self.statement = open_receipt((out / "_RECEIPT.json").read_bytes())
        self.phases = {phase.name: phase.tasks for phase in self.statement.predicate.phases}
        self.keys = Expectations(read_keys(cli.folder / "clouds.toml"), 1, 1)
        self.everything = dataclasses.replace(
            self.keys,
            job=from_file(str(cli.folder / "ranking.py"), Options()),
            inputs=[str(cli.folder / "in.txt"), str(cli.folder / "replica")],
        )
        self.signer = Signer(out.parent / "forger")

    def refutation(self, statement, expected):
        """Why the statement fails in a fresh envelope, or None if it passes."""
        payload = statement if isinstance(statement, bytes) else canonical(statement)
        (self.out / "_RECEIPT.json").write_bytes(seal(payload))
        try:
            verify(str(self.out), expected)
        except (VerificationError, UsageError) as error:
            assert str(error).isprintable()
            return str(error)
        return None

    def change_part(self, sign):
        """Make the first part, and all that the receipt says of it, false."""
        content = b"key,value\n1,forged\n"
        (self.out / self.statement.subject[0].name).write_bytes(content)
        tasks, segments = self.statement.predicate.phases[-1].tasks, ((19, digest(content)),)
        manifest = replace(tasks[0].manifest, result=output_of(segments))
        votes = sign(tasks[0].votes, digest_of(manifest))
        tasks[0] = replace(tasks[0], manifest=manifest, segments=segments, votes=votes)
        self.statement.subject[0].digest["sha256"] = digest(content)
        return self.statement


@pytest.fixture
def forger(original, tmp_path):
    forger = Forger(original, tmp_path / "out")
    assert forger.refutation(forger.statement, forger.everything) is None
    return forger


def vote(signer, name, seat, manifest):
    return Vote(name, seat, signer.public_key, signer.sign(ballot(manifest, seat)))


def test_a_false_part_needs_the_keys_of_two_clouds(forger):
    a, b, stranger = signer_of(forger.cli, "a"), signer_of(forger.cli, "b"), forger.signer

    def signed_by(*voters):
        votes = lambda _, manifest: tuple(vote(*each, manifest) for each in voters)  # noqa: E731
        return forger.change_part(votes)

    kept = forger.change_part(lambda votes, _: votes)
    assert "is not signed for its manifest" in forger.refutation(kept, forger.keys)
    for voters in (
        [],
        [(a, "a", 0), (a, "a", 0)],
        [(a, "a", 0), (a, "a", 1), (a, "a", 2)],
        [(a, "a", 0), (a, "b", 1)],
        [(a, "a", 0), (stranger, "b", 1)],
    ):
        assert "has no quorum" in forger.refutation(signed_by(*voters), forger.keys)
    # That last one is all that a check without keys can ask for, and two liars are more than t.
    assert forger.refutation(forger.statement, Expectations()) is None
    assert forger.refutation(signed_by((a, "a", 0), (b, "b", 1)), forger.keys) is None


def test_the_quorum_cannot_be_lowered_afterwards(forger):
    lowered = replace(forger.statement, predicate=replace(forger.statement.predicate, f=0, t=0))
    lenient = dataclasses.replace(forger.keys, f=0, t=0)
    assert "other input, steps, f or t" in forger.refutation(lowered, lenient)


def test_no_earlier_phase_passes_for_the_last(forger):
    statement = forger.statement
    assert list(forger.phases) == [
        *("list", "survey", "map", "reduce"),
        *("2.sample", "2.map", "2.reduce", "2.shape", "2.write"),
    ]
    for count in range(1, len(forger.phases)):
        phases = statement.predicate.phases[:count]
        subjects = [
            Subject(f"part-{number:05d}", {"sha256": voted.subject})
            for number, voted in enumerate(phases[-1].tasks)
        ]
        predicate = replace(statement.predicate, phases=phases)
        with pytest.raises(VerificationError, match=r"missing|partition|not all|other input"):
            follow(replace(statement, subject=subjects, predicate=predicate))


def neighbours(node):
    match node:
        case bool():
            yield not node
        case int():
            yield node + 1
        case str():
            yield node[:-1] + ("1" if node.endswith("0") else "0")
        case list():
            yield from (node[:n] + node[n + 1 :] for n in range(len(node)))
        case dict():
            yield node | {"extra": 1}


def test_every_single_change_fails_unless_the_docs_call_it_the_proxys_word(forger):
    document = json.loads(canonical(forger.statement))
    passed, tried = set(), 0
    for path, node in places(document):
        for value in neighbours(node):
            tried += 1
            if not forger.refutation(with_value(document, path, value), forger.everything):
                passed.add(path[-1])
    assert tried > 500
    # Another size of piece passes only where it cuts the input in the very same places.
    assert passed - {"piece_size"} == NOT_SIGNED_BY_CLOUDS


def test_nonsense_in_a_receipt_is_refuted_and_never_a_crash(forger):
    generator, document = random.Random(1), json.loads(canonical(forger.statement))
    paths, nodes = zip(*places(document), strict=True)
    odd = [None, -1, 0, 2**63, 10**30, 1.5, "", "../x", "\x1b[2J", "dataset:x", [], {}, [[]]]
    refuted = 0
    for _ in range(500):
        value = generator.choice(generator.choice([odd, nodes]))
        changed = with_value(document, generator.choice(paths), value)
        refuted += bool(forger.refutation(changed, forger.everything))
    assert refuted > 450


def test_a_second_spelling_of_a_field_fails(forger):
    doubled = canonical(forger.statement).replace(b'"subject":', b'"subject":[],"subject":')
    assert "not in canonical form" in forger.refutation(doubled, forger.keys)


OTHER = Output("0" * 64, 1, 40)
OTHER_VALUES = {
    "program": Blob("0" * 64, 1),
    "step": 7,
    "number": 7,
    "source": "other",
    "pieces": (Piece("other.txt", ()),),
    "outputs": (OTHER,),
    "shuffle": Blob("0" * 64, 1),
    "samples": (OTHER,),
    "partitions": 7,
    "writes": ("pairs", "part"),
    "plan": "0" * 64,
}


@pytest.mark.parametrize("phase", ["map", "reduce", "2.map", "2.reduce", "2.shape", "2.write"])
def test_honest_votes_on_the_wrong_task_do_not_count(forger, phase):
    """A cloud signs whatever task the proxy gives it."""
    tasks, honest = forger.phases[phase], forger.phases[phase][0]
    signers = {name: signer_of(forger.cli, name) for name in "abc"}

    def with_task(task):
        manifest = replace(honest.manifest, task=digest_of(task))
        votes = [vote(signers[v.cloud], v.cloud, v.seat, digest_of(manifest)) for v in honest.votes]
        tasks[0] = replace(honest, task=task, manifest=manifest, votes=tuple(votes))
        return forger.refutation(forger.statement, forger.keys)

    assert with_task(honest.task) is None
    for field, value in OTHER_VALUES.items():
        assert with_task(replace(honest.task, **{field: value})), field


def drop_a_piece(workload, splits):
    return workload, splits[:-1]


def drop_a_step(workload, splits):
    return dataclasses.replace(workload, steps=workload.steps[:1]), splits


def drop_the_table(workload, splits):
    return dataclasses.replace(workload, writes_table=False), splits


def cut_a_line_in_two(workload, splits):
    [first], [second] = (split.pieces for split in splits)
    data, middle = TEXT.encode(), first.size - 2
    extents = [
        replace(first.extents[0], size=middle, digest=digest(data[:middle])),
        replace(
            second.extents[0], start=middle, size=len(data) - middle, digest=digest(data[middle:])
        ),
    ]
    pieces = (replace(p, extents=(e,)) for p, e in zip((first, second), extents, strict=True))
    return workload, [dataclasses.replace(splits[0], pieces=(piece,)) for piece in pieces]


@pytest.mark.parametrize(
    ("cheat", "complaint"),
    [
        (drop_a_piece, "in.txt is not what the job read"),
        (drop_a_step, "1 of the job's 2 steps were run"),
        (drop_the_table, "the output was not written as your job says"),
        (cut_a_line_in_two, "was not cut into records as your job cuts it"),
    ],
)
def test_a_crooked_proxy_with_honest_clouds(cli, here, monkeypatch, cheat, complaint):
    lay_out = run.lay_out
    monkeypatch.setattr(run, "lay_out", lambda w, s, *rest: lay_out(*cheat(w, s), *rest))
    job, text = cli.write("ranking.py", RANKING), cli.write("in.txt", TEXT)
    keys = ("--clouds", write_clouds(cli))
    here(cli, "run", job, text, "-o", "out", "--split-size", 500, *keys)
    ran = here(cli, "verify", "out", *keys, "--job", job, "--input", text, status=1)
    assert complaint in ran.stderr


def test_a_proxy_cannot_have_honest_clouds_sign_a_drill(cli, here, monkeypatch):
    monkeypatch.setattr(ledger.RunLedger, "_accept_forgery", lambda *_: None)
    keys, drills = ("--clouds", write_clouds(cli)), ("--inject", "lie:a", "--inject", "lie:b")
    here(cli, "run", "wordcount", cli.write("in.txt", TEXT), "-o", "out", *keys, *drills)
    assert "a fault drill falsified map-0" in here(cli, "verify", "out", *keys, status=1).stderr
