"""`chrysaor verify` accepts the output of every kind of honest run, and says what it has shown."""

import gzip
import hashlib
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey

from chrysaor import Job
from chrysaor.stores import open_store
from tests.harness import Cli, prose
from tests.trust.linked import cloud, signer_of, write_clouds

KEYS = ("--clouds", "clouds.toml")
JOIN = """
    from chrysaor import Job, agg

    job = Job(
        mapper={
            "rows": lambda row: [(row["word"], row["n"])],
            "text": lambda line: [(word, 1) for word in line.split()],
            "counts": lambda word, count: [(word, count)],
        },
        format={"rows": "parquet", "text": "text", "counts": "text"},
        reducer=agg.sum,
    )
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("receipts"))
    inputs = cli.write("in.txt", prose(100)), cli.write("empty.txt", "")
    cli.run("wordcount", *inputs, "--reducers", 2, "--clouds", write_clouds(cli))
    return cli


@pytest.fixture
def copy(original, cli):
    """What a third party holds: the output, the input and the public keys, in another place."""
    shutil.copytree(original.folder / "out", cli.folder / "out")
    for name in ("in.txt", "empty.txt"):
        cli.write(f"data/my-{name}", (original.folder / name).read_bytes())
    keys = (f'clouds.{name}.key = "{signer_of(original, name).public_key}"\n' for name in "abc")
    cli.write("clouds.toml", "".join(keys))
    return cli


def test_a_third_party_needs_only_the_public_keys(copy, original):
    inputs = ("--input", "data/my-in.txt", "data/my-empty.txt")
    shown = copy("verify", "out", *KEYS, "--job", "wordcount", *inputs).stdout
    assert shown.startswith("Verified: a quorum of your clouds signed out at f=1, t=1\n")
    assert "is your job" in shown and "is your input" in shown
    assert f"{signer_of(original, 'b').public_key}  b, 3 tasks" in shown
    assert all(line.startswith("  ") for line in shown.splitlines()[1:]), "it needs no caveat"


def test_without_keys_it_claims_only_consistency(copy, here):
    shown = here(copy, "verify", "out").stdout
    assert shown.startswith("Consistent:") and "Verified" not in shown
    for caveat in ("Only consistency was checked", "Pass --job", "Pass --input"):
        assert caveat in shown


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def swap(out):
    (out / "part-00000").rename(out / "spare")
    (out / "part-00001").rename(out / "part-00000")
    (out / "spare").rename(out / "part-00001")


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda out: flip(out / "part-00001"), "part-00001 has changed"),
        (lambda out: (out / "part-00000").write_text(""), "part-00000 has changed"),
        (swap, "part-00000 has changed"),
        (lambda out: (out / "part-00001").unlink(), "part-00001 is missing"),
        (lambda out: (out / "part-00002").touch(), "part-00002 is not in the receipt"),
        (lambda out: (out / ".\x1b[2J").touch(), r".\x1b[2J is not in the receipt"),
        (lambda out: (out / "more").mkdir(), "more is not a regular file"),
        (lambda out: (out / "part-9").symlink_to("/dev/zero"), "part-9 is not a regular file"),
        (lambda out: (out / "_SUCCESS").unlink(), "_SUCCESS is missing"),
        (lambda out: (out / "_RECEIPT.json").unlink(), "out has no _RECEIPT.json"),
        (lambda out: flip(out / "_RECEIPT.json"), "the receipt "),
        (lambda out: (out / "_RECEIPT.json").write_text('{"a":' * 10**5), "malformed"),
        (lambda out: (out / "_RECEIPT.json").open("ab").truncate(10**12), "larger than 500"),
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_damaged_output_fails_even_without_keys(copy, here, damage, complaint):
    damage(copy.folder / "out")
    ran = here(copy, "verify", "out", status=1)
    assert ran.stderr.startswith("chrysaor: not verified: ") and complaint in ran.stderr
    assert not ran.stdout


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--job sort", "the job that ran differs from yours"),
        ("--job wordcount --param k=1", "give the run's --param"),
        ("--job wordcount --reducers 3", "not laid out as your job says"),
        ("--input data/my-in.txt", "read 2 files; you gave 1"),
        ("--input data/my-empty.txt data/my-in.txt", "is not what the job read as in.txt"),
        ("--input longer.txt data/my-empty.txt", "longer.txt is not what the job read"),
        ("--input other.txt data/my-empty.txt", "other.txt is not what the job read"),
        ("--clouds clouds.toml -f 2", "less than f=2, t=1"),
        ("--clouds clouds.toml -t 2", "less than f=1, t=2"),
        ("--clouds without-b.toml", "no quorum at f=1, t=1 among the keys that you gave"),
        ("--clouds a-twice.toml", "no quorum"),
    ],
)
def test_it_fails_for_another_job_input_or_set_of_keys(copy, here, arguments, complaint):
    a, _, c = (copy.folder / "clouds.toml").read_text().splitlines(keepends=True)
    copy.write("without-b.toml", a + c)
    copy.write("a-twice.toml", a + a.replace("clouds.a", "clouds.b"))
    copy.write("longer.txt", prose(101))
    copy.write("other.txt", prose(100).replace("w1", "x1", 1))
    assert complaint in here(copy, "verify", "out", *arguments.split(), status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("nowhere", "nowhere: No such file"),
        ("dataset:none", "there is no dataset:none"),
        ("out --clouds unpinned.toml", "pins no key"),
        ("out --clouds data/my-in.txt", "data/my-in.txt: "),
    ],
)
def test_bad_usage_is_no_verdict(copy, here, arguments, complaint):
    copy.write("unpinned.toml", "[clouds.a]\n")
    assert complaint in here(copy, "verify", *arguments.split(), status=2).stderr


def test_securesystemslib_reads_the_envelope(original):
    out = original.folder / "out"
    envelope = Envelope.from_dict(json.loads((out / "_RECEIPT.json").read_text()))
    [keyid] = envelope.signatures
    key = SSlibKey(keyid, "ed25519", "ed25519", {"public": keyid})
    assert envelope.verify([key], 1) == {keyid: key}
    assert envelope.payload_type == "application/vnd.in-toto+json"
    statement = json.loads(envelope.payload)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert statement["subject"] == [
        {"name": name, "digest": {"sha256": hashlib.sha256(content).hexdigest()}}
        for name, content in original.parts().items()
    ]
    envelope.payload += b" "
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)


def test_an_unreplicated_run_says_so(cli, here):
    run = ("wordcount", cli.write("in.txt", "a b\n"), "--clouds", write_clouds(cli))
    here(cli, "run", *run, "-o", "out", "--replication", "none")
    assert "The run was unreplicated" in here(cli, "verify", "out").stdout
    assert "was unreplicated" in here(cli, "verify", "out", *KEYS, status=1).stderr
    shown = here(cli, "verify", "out", *KEYS, "-f", 0, "-t", 0).stdout
    assert shown.startswith("Signed:") and "The run was unreplicated" in shown


def test_a_run_in_the_calling_process_has_no_votes(copy, here):
    Job(lambda line: [(line, 1)]).run_here(copy.folder / "data", copy.folder / "own")
    assert "The run was unreplicated" in here(copy, "verify", "own", "--input", "data").stdout
    assert "no quorum" in here(copy, "verify", "own", *KEYS, "-f", 0, "-t", 0, status=1).stderr


def test_an_embedded_whole_job_with_a_liar_and_two_seats_in_a_cloud(cli, here):
    text, rules = cli.write("in.txt", prose(20)), ("-f", 2, "--replication", "job")
    ran = here(cli, "run", "wordcount", text, "-o", "out", *rules, "--inject", "lie:a", "--json")
    keys = (f'clouds.{name}.key = "{own["key"]}"\n' for name, own in ran.report["clouds"].items())
    cli.write("clouds.toml", "".join(keys))
    shown = here(cli, "verify", "out", *KEYS, "-f", 2, "--job", "wordcount", "--input", text).stdout
    assert "signed out at f=2, t=1" in shown and "  a, " not in shown
    assert "The run had embedded clouds" in shown


def test_files_replicas_and_data_sets_as_named_inputs(cli, here):
    cli.write("replica/one.txt", prose(60))
    cli.write("replica/two.txt.gz", gzip.compress(b"w1 w2\n"))
    rows = pa.table({"word": [f"w{n}" for n in range(300)], "n": range(300)})
    pq.write_table(rows, cli.folder / "rows.parquet", row_group_size=100)
    replica = {"replicas.books": str(cli.folder / "replica")}
    write_clouds(cli, *(cloud(cli, name, **replica) for name in "abc"))
    here(cli, "run", "wordcount", "replica", "-o", "dataset:counts", *KEYS)
    stored = here(cli, "verify", "dataset:counts", *KEYS, "--job", "wordcount").stdout
    assert "The data set's bytes are in the clouds" in stored

    job, common = cli.write("join.py", JOIN), ("rows=rows.parquet", "counts=dataset:counts")
    here(cli, "run", job, *common, "text=replicas:books", "-o", "out", "--split-size", "1kB", *KEYS)
    check = ("verify", "out", *KEYS, "--job", job, "--input", "text=replica")
    shown = here(cli, *check, *common).stdout
    output_digest = stored.splitlines()[1].split()[1]
    assert f"data set  {output_digest}  dataset:counts" in shown
    assert "data sets that the job read as counts" in here(cli, *check, common[0], status=1).stderr


def test_an_output_in_an_object_store(cli, s3, tmp_path):
    cli.env |= s3.env
    out, text = f"s3://output/{tmp_path.name}/out", cli.write("in.txt", "a b\n")
    cli.run("wordcount", text, "--reducers", 2, out=out)
    cli.run("wordcount", cli.write("bad.txt", b"\xff"), "--overwrite", out=out, status=2)
    assert "2 parts" in cli("verify", out, "--input", text).stdout
    cli.run("wordcount", text, "--overwrite", out=out)
    assert "1 part," in cli("verify", out).stdout
    open_store(out, s3.options).put("part-00000", cli.folder / cli.write("false", "a\t1\nb\t2\n"))
    assert "part-00000 has changed" in cli("verify", out, status=1).stderr
