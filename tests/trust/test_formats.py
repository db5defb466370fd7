"""What a release has written, every later one must open. And only its owner may."""

import base64
import json
import os
import shutil
import stat

import pytest

from chrysaor.digests import digest_of
from chrysaor.errors import UsageError
from chrysaor.protocol.quorum import has_quorum
from chrysaor.proxy import journal, receipt
from chrysaor.signing import Signer
from tests.trust.linked import cloud, write_clouds
from tests.trust.make_samples import SAMPLES

SECRET = ("clouds", "datasets", "journals", "keys")


@pytest.mark.parametrize("version", range(1, receipt.FORMAT + 1))
def test_a_stored_receipt_still_verifies(cli, here, version):
    sample = SAMPLES / f"receipt-{version}"
    check = ("verify", sample / "out", "--clouds", sample / "keys.toml")
    shown = here(cli, *check, "--input", sample / "input/one.txt", sample / "input/replica").stdout
    assert shown.startswith("Verified") and "lines = 2" in shown and "1 bad record" in shown


@pytest.mark.parametrize("version", range(1, journal.FORMAT + 1))
def test_a_stored_journal_still_opens(version):
    sample = SAMPLES / f"journal-{version}.jsonl"
    header, *entries = map(json.loads, sample.read_text().splitlines())
    shutil.copyfile(sample, journal.journal_path(header["output"]))
    with journal.Journal(header["output"], header["binding"]) as opened:
        opened.discard()
    assert (opened.run, opened.voters) == (header["run"], {"a", "b"})
    assert len(opened.entries) == len(entries) > 5
    for entry in opened.entries.values():
        assert all(vote.is_for(digest_of(entry.manifest)) for vote in entry.votes)
        assert has_quorum(entry.seats, 1, 1)


def test_a_receipt_from_a_later_release_is_not_called_false(cli, here):
    path = shutil.copytree(SAMPLES / "receipt-1/out", cli.folder / "out") / "_RECEIPT.json"
    payload = base64.b64decode(json.loads(path.read_text())["payload"])
    path.write_bytes(receipt.seal(payload.replace(b'"format":1', b'"format":99')))
    assert "format 99; upgrade" in here(cli, "verify", "out", status=2).stderr


def test_a_journal_from_a_later_release_is_left_alone():
    path = journal.journal_path("/data/later")
    path.write_text('{"format": 99}\n')
    with pytest.raises(UsageError, match="format 99; upgrade"):
        journal.Journal("/data/later", "").__enter__()
    assert path.read_text() == '{"format": 99}\n'


@pytest.mark.parametrize("are_linked", [False, True])
def test_stores_journals_and_keys_are_for_their_owner_alone(cli, here, monkeypatch, are_linked):
    monkeypatch.setattr(journal.Journal, "discard", lambda _: None)
    monkeypatch.setattr(cli, "home", cli.folder / "state/chrysaor")
    tables = (cloud(cli, name) for name in "abc")
    clouds = ("--clouds", write_clouds(cli, *tables)) if are_linked else ()
    text, umask = cli.write("in.txt", "a secret\n"), os.umask(0)
    try:
        here(cli, "run", "wordcount", text, "-o", "dataset:secret", *clouds)
    finally:
        os.umask(umask)
    patterns = ("state/**/", "[abc]/**", *(f"state/*/{name}/**" for name in SECRET))
    kept = [path for pattern in patterns for path in cli.folder.glob(pattern)]
    assert [path for path in kept if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    folders = {name for path in kept if path.is_file() for name in path.parent.parts}
    assert folders >= {"journals", "keys", "datasets", "staged" if are_linked else "clouds"}


def test_a_key_that_is_exposed_or_damaged_is_refused_and_kept(tmp_path):
    path = tmp_path / "key"
    assert Signer(path).public_key == Signer(path).public_key
    path.chmod(0o640)
    with pytest.raises(UsageError, match="open to others"):
        Signer(path)
    path.chmod(0o600)
    path.write_bytes(b"torn")
    with pytest.raises(UsageError, match="is not a key"):
        Signer(path)
    assert path.read_bytes() == b"torn"
