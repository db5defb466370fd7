"""Where input comes from and output goes to, and how much of either crosses the links."""

import asyncio
import re
import shlex
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from chrysaor.digests import digest
from chrysaor.formats.base import Extent, Piece
from chrysaor.proxy.clouds_file import read_clouds
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.staging import Stager
from chrysaor.proxy.visits import visit
from chrysaor.stores import open_store
from chrysaor.task.spec import Task
from tests.clouds.gated import COUNTS, SHAPE, TEXT
from tests.harness import eventually, prose

BOOKS = {f"book-{n}.txt": prose(8_000, seed=n) for n in range(3)}
BOOK_COUNTS = sorted(f"{w}\t{n}" for w, n in Counter("".join(BOOKS.values()).split()).items())
SIZE = sum(len(text.encode()) for text in BOOKS.values())
CONTROL = 60_000  # More than the orders and manifests of a small job, and far less than SIZE.

THROTTLE = f"""
    import os, subprocess, sys, time

    with subprocess.Popen(sys.argv[1], stdin=subprocess.PIPE, bufsize=0) as agent:
        while orders := os.read(0, 10_000):
            agent.stdin.write(orders)
            time.sleep(8 * len(orders) / {SIZE})
"""
DOUBLE = """
    from chrysaor import Job

    job = Job(mapper=lambda line, count: [(line, 2 * count)])
"""


@pytest.fixture
def books(cli):
    return [cli.folder / cli.write(f"books/{name}", text) for name, text in BOOKS.items()]


@pytest.fixture
def count(cli, clouds):
    def count(source, *options, out="out"):
        ran = cli.run("wordcount", source, "--clouds", clouds.path, *options, out=out)
        assert sorted(cli.lines(out)) == BOOK_COUNTS
        return ran.report["clouds"]

    return count


def staged_bytes(clouds, name):
    return sum(entry.size for entry in clouds.open(name).list("staged").values())


def test_input_is_staged_once_by_content_and_a_spare_gets_only_what_it_needs(
    cli, clouds, books, count
):
    first = count("books", "--split-size", "400kB", "--inject", "lie:a:map-1", out="first")
    assert [staged_bytes(clouds, name) for name in "abc"] == [SIZE, SIZE, books[1].stat().st_size]
    assert SIZE < first["a"]["bytes_in"] < SIZE + CONTROL

    (cli.folder / "books").rename(cli.folder / "renamed")
    spoiled = min(clouds.open("b").list("staged"))
    clouds.flip_a_bit("b", f"staged/{spoiled}")
    again = count("renamed", "--split-size", "400kB")
    assert again["a"]["bytes_in"] < CONTROL < again["b"]["bytes_in"] < SIZE / 2
    assert (again["b"]["outvoted"], again["c"]["state"]) == (0, "unused")
    assert not any(clouds.open(name).list("runs") for name in "abc")


def test_only_manifests_and_output_cross_the_links_with_replicated_input(
    clouds, books, count, hadoop, s3
):
    clouds.add("a", store=hadoop)
    clouds.add("b", store=s3)
    clouds.replicate("books", *books)
    report = count("replicas:books/*.txt")
    assert sum(cloud["bytes_in"] + cloud["bytes_out"] for cloud in report.values()) < CONTROL
    assert report["c"]["state"] == "unused"
    assert not any(clouds.open(name).list("") for name in "abc")


@pytest.mark.parametrize("damage", ["flipped bit", "missing file"])
def test_a_bad_replica_is_outvoted(clouds, books, count, damage):
    clouds.replicate("books", *books)
    file = Path(clouds.tables["a"]["replicas"]["books"], books[1].name)
    if damage == "flipped bit":
        clouds.flip_a_bit("a", file.name, replica="books")
    else:
        file.unlink()
    report = count("replicas:books", "--split-size", "200kB")
    assert report["a"]["outvoted"] > 0 == report["b"]["outvoted"] == report["c"]["outvoted"]


def test_a_replica_that_is_not_there_is_bad_input(cli, clouds, books):
    clouds.replicate("books", books[0])
    for source, complaint in [("boks", "did you mean books?"), ("books/*.csv", "matches no file")]:
        ran = cli.run("wordcount", f"replicas:{source}", "--clouds", clouds.path, status=2)
        assert complaint in ran.stderr


def test_output_goes_to_an_object_store(cli, s3):
    address = f"s3://output/{cli.folder.name}"
    store, job = open_store(address, s3.options), ("wordcount", cli.write("in.txt", TEXT))
    cli.run(*job, "--reducers", 3, out=address, env=s3.env)
    assert "--overwrite" in cli.run(*job, out=address, env=s3.env, status=2).stderr
    cli.run(*job, *SHAPE, "--overwrite", out=address, env=s3.env)
    parts = ["part-00000", "part-00001"]
    assert sorted(store.list("")) == ["_RECEIPT.json", "_SUCCESS", *parts]
    assert sorted(b"".join(store.read(p, 0, 10**6) for p in parts).decode().splitlines()) == COUNTS


def test_a_data_set_stays_in_the_clouds_and_survives_a_damaged_copy(cli, clouds, books, s3):
    clouds.add("a", store=s3)
    clouds.replicate("books", *books)
    where = "--clouds", clouds.path
    lines = cli.write("lines.py", "from chrysaor import Job\njob = Job(lambda line: [(line, 1)])")
    first = cli.run(lines, "replicas:books", *where, out="dataset:lines")
    assert first.report["bytes_moved"] < CONTROL
    for name in clouds.open("a").list("datasets"):
        clouds.flip_a_bit("a", f"datasets/{name}")

    second = cli.run(cli.write("double.py", DOUBLE), "dataset:lines", *where)
    assert second.report["clouds"]["a"]["bad_copies"]
    expected = [f"{line}\t2" for text in BOOKS.values() for line in text.splitlines()]
    assert sorted(cli.lines()) == sorted(expected)

    cli("clean", "dataset:lines", *where)
    assert not any(clouds.open(name).list("") for name in "abc")


def test_a_transfer_may_take_longer_than_a_link_may_be_silent(cli, clouds, books, count):
    link = [sys.executable, cli.write("throttle.py", THROTTLE), clouds.tables["a"]["link"]]
    clouds.set("a", link=shlex.join(link), patience=1)  # The input takes 8 s, and the limit is 6.
    report = count("books", "--replication", "none")
    assert (report["a"]["outages"], report["b"]["state"]) == (0, "unused")


def test_staging_passes_over_tasks_that_are_cancelled_meanwhile(cli, clouds):
    tasks = []
    for number in range(20):
        data = (cli.folder / cli.write(str(number), f"line {number}\n")).read_bytes()
        piece = Piece(str(number), (Extent(0, len(data), digest(data)),))
        tasks.append(Task("map", number=number, pieces=(piece,)))

    async def stage():
        async with visit(read_clouds(clouds.path)) as (fleet, _):
            wanted = (number for number in range(20) if not staged_bytes(clouds, "a"))
            stager = Stager(cli.folder, fleet.area)
            await stager.provide(await fleet.connection("a"), Phase("map", tasks), wanted)

    asyncio.run(stage())
    assert 0 < len(clouds.open("a").list("staged")) < 10


def peak_memory(pid):
    with suppress(OSError, TypeError):
        return 1000 * int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
    return 0


def test_transfers_stream_in_bounded_memory(cli, clouds):
    size, peaks = 150_000_000, Counter()
    cli.write("in.txt", b"".join(b"%9999d\n" % n for n in range(size // 10_000)))
    one_blob = "--reducers", 1, "--replication", "none"
    proxy = cli.start("run", "sort", "in.txt", "-o", "out", "--clouds", clouds.path, *one_blob)
    agent = min(eventually(lambda: clouds.processes("a")))
    while proxy.poll() is None:
        peaks |= {"proxy": peak_memory(proxy.pid), "agent": peak_memory(agent)}
        time.sleep(0.05)
    cli.finish(proxy)
    assert (cli.folder / "out/part-00000").stat().st_size >= size
    assert all(0 < peaks[name] < size * 0.8 for name in ("proxy", "agent")), peaks
