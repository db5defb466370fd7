"""Seeded properties of the two doors for a cloud's bytes: the proxy's link, and a task's input."""

import asyncio
import io
import os
import random
import tracemalloc
from contextlib import closing

import msgspec
import polars as pl
import pytest

from chrysaor.cloud import messages
from chrysaor.cloud.frames import frame, read_frames
from chrysaor.digests import digest_of
from chrysaor.proxy.link import Link, UnfitError
from chrysaor.sizes import MB
from chrysaor.task.attempt import Attempt, Failed, Finished, Site, blob_name, excerpt_name
from chrysaor.task.blob import BlobWriter, Index, index_size
from chrysaor.task.pairs import encode_block
from chrysaor.task.spec import Fault, Manifest, Output, Skipped, Task
from chrysaor.task.workspace import UnreadableError, Workspace
from tests.trust.documents import places, with_value
from tests.trust.traced import ROUNDS

DIGEST, SIGNATURE = "a" * 64, "b" * 128
MANIFESTS = [
    Manifest(DIGEST, Output(DIGEST, 2, 99), None, {"n": 1}, (Skipped("f", "line 1", "bad"),)),
    Manifest(DIGEST, fault=Fault("job", "KeyError", "job.py:3", "line 1")),
]
REPLIES = [
    *(messages.Signed(Finished(1, manifest, 0.5, "log"), SIGNATURE) for manifest in MANIFESTS),
    messages.Welcome(1, DIGEST, SIGNATURE),
    messages.Heartbeat(),
    messages.Answer(1, memoryview(b"data")),
    messages.Refusal(1, "no"),
    messages.Farewell("bye"),
    Failed(1, "why", (DIGEST,)),
]
ODD = [
    *(None, True, -1, 0, 2**63, 2**64 - 1, float("nan"), float("inf"), 1e300, b"\xff", [], {}),
    *("", "../x", "\x1b[2J", "x" * 20_000, DIGEST + "\n", DIGEST.upper(), "Signed", "Run"),
    msgspec.msgpack.Ext(-1, b"\xff" * 12),
    msgspec.Raw(b"\xa2\xed\xa0"),  # Not UTF-8.
    msgspec.Raw(b"\x91" * 100_000 + b"\0"),
    *(msgspec.Raw(bytes([kind]) + b"\xff" * 4) for kind in (0xC6, 0xC9, 0xDB, 0xDD, 0xDF)),
]


def mangled(data, generator):
    data, at = bytearray(data), generator.randrange(len(data))
    end = generator.choice([at, at + 1, at + 8, len(data)])
    data[at:end] = generator.choice([b"", generator.randbytes(1), generator.randbytes(8), data])
    return bytes(data)


def mutant(generator):
    data = msgspec.msgpack.encode(generator.choice(REPLIES))
    if generator.random() < 0.5:
        return mangled(data, generator)
    document = msgspec.msgpack.decode(data)
    path, node = generator.choice(list(places(document)))
    value = generator.choice(ODD)
    if isinstance(node, dict) and generator.random() < 0.5:
        value = {"extra": value} | node
    return msgspec.msgpack.encode(with_value(document, path, value))


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_reply_is_refused_or_is_plain_data_within_its_bounds(seed):
    generator, outcomes = random.Random(seed), []

    async def echo():
        link = Link(["cat"], os.environ)
        for _ in range(5000):
            link.send(msgspec.Raw(mutant(generator)))
            try:
                reply = await link.receive()
            except UnfitError:
                outcomes.append(False)
                continue
            outcomes.append(True)
            if isinstance(reply, messages.Signed):
                assert 0 <= reply.finished.seconds <= 1e9 and digest_of(reply.finished.manifest)
                output = reply.finished.manifest.result
                assert not output or (output.digest.isalnum() and 0 <= output.size < 2**63)
            if isinstance(reply, Failed):
                assert all(map(str.isalnum, reply.unreadable)) and len(reply.reason) <= 16_000
        await link.close(0)

    tracemalloc.start()
    asyncio.run(echo())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * MB
    assert 100 < sum(outcomes) < 2500, "the mutants are neither all harmless nor all hopeless"


def test_a_stream_that_is_cut_anywhere_gives_only_its_whole_messages():
    frames = [bytes(frame(reply)) for reply in REPLIES]
    stream = b"".join(frames)
    for cut in range(len(stream) + 1):
        whole = sum(len(b"".join(frames[: n + 1])) <= cut for n in range(len(frames)))
        assert list(read_frames(io.BytesIO(stream[:cut]), messages.Reply)) == REPLIES[:whole]


BLOCKS = [encode_block(pl.DataFrame({"key": [f"k{n}"], "value": [n]})) for n in range(3)]


class Shuffle:
    """One accepted map output in a store, and the task that reads it."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "area").mkdir()
        self.output, self.data = self.written(BLOCKS)
        self.path = folder / blob_name("area", self.output.digest)
        self.workspace = Workspace(
            Site("a", str(folder)), Attempt(1, Task("reduce"), "area"), folder
        )

    def written(self, segments):
        out = BlobWriter(self.folder / "draft", len(segments))
        for data in segments:
            with out.segment() as segment:
                segment.write(data)
        return out.finish(), (self.folder / "draft").read_bytes()

    def read(self, number):
        try:
            return self.workspace.segment(self.output, number).read()
        except UnreadableError:
            return None


@pytest.fixture
def shuffle(tmp_path):
    made = Shuffle(tmp_path)
    with closing(made.workspace.spool):
        yield made


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_reducer_gets_the_bytes_that_were_voted_on_or_none(shuffle, seed):
    generator, size = random.Random(seed), index_size(shuffle.output)
    index, refused = Index(shuffle.data[:size], shuffle.output), 0
    for _ in range(1500):
        number, path, data = generator.randrange(3), shuffle.path, shuffle.data
        start = index[number].start
        if generator.random() < 0.5:
            path = shuffle.folder / excerpt_name("area", shuffle.output.digest, number)
            data, start = data[:size] + BLOCKS[number], size
        path.write_bytes(stored := mangled(data, generator))
        is_intact = stored[:size] == data[:size] and stored.startswith(BLOCKS[number], start)
        assert shuffle.read(number) == (BLOCKS[number] if is_intact else None)
        refused += not is_intact
        path.unlink()
    assert 500 < refused < 1500


def test_a_reducer_reads_no_further_than_the_manifest_says(shuffle):
    with shuffle.path.open("wb") as file:
        file.write(shuffle.data)
        file.truncate(10**12)
    assert [shuffle.read(number) for number in range(3)] == BLOCKS
    shuffle.path.unlink()
    shuffle.path.symlink_to("/dev/zero")
    assert shuffle.read(2) is None


def test_a_compression_bomb_is_refused_before_it_is_parsed(shuffle):
    bomb = io.BytesIO()
    zeros = pl.zeros(2 * 10**6, eager=True)
    pl.DataFrame({"key": zeros, "value": zeros}).write_ipc_stream(bomb, compression="zstd")
    block = BLOCKS[2][:8] + bomb.tell().to_bytes(8) + bomb.getvalue()
    with_its_own_index = shuffle.written([*BLOCKS[:2], block])[1]
    for data in (with_its_own_index, shuffle.data.replace(BLOCKS[2], block)):
        shuffle.path.write_bytes(data)
        assert shuffle.read(2) is None
