"""Where input comes from and output goes to, and how much of either crosses the links."""

import json
from collections import Counter
from pathlib import Path

import pytest

from chrysaor.stores import open_store
from tests.clouds.gated import COUNTS, SHAPE, TEXT
from tests.harness import prose

BOOKS = {f"book-{n}.txt": prose(8_000, seed=n) for n in range(3)}
BOOK_COUNTS = sorted(f"{w}\t{n}" for w, n in Counter("".join(BOOKS.values()).split()).items())
SIZE = sum(len(text.encode()) for text in BOOKS.values())
CONTROL = 60_000  # More than the orders and manifests of a small job, and far less than SIZE.

DOUBLE = """
    from chrysaor import Job

    job = Job(mapper=lambda pair: [(pair[0], 2 * pair[1])])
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


@pytest.mark.parametrize("damage", ["flipped bit", "short file", "missing file"])
def test_a_bad_replica_is_outvoted(clouds, books, count, damage):
    clouds.replicate("books", *books)
    file = Path(clouds.tables["a"]["replicas"]["books"], books[1].name)
    if damage == "flipped bit":
        clouds.flip_a_bit("a", file.name, replica="books")
    elif damage == "short file":
        file.write_text(BOOKS[file.name][:1000])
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
