import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from chrysaor.errors import InputError
from chrysaor.formats.base import Extent, Piece
from chrysaor.formats.listing import MAX_PIECES_PER_TASK, list_files, pack, select

NOBODY = 65534
VISIBLE = ["in/a/x.csv", "in/a.txt", "in/b[1].txt", "in/c/d/y.csv"]
NAMES = [*VISIBLE, "in/_SUCCESS", "in/.a.crc", "in/_tmp/z.csv", "input.csv"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in NAMES:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("in", VISIBLE),
        ("in/", VISIBLE),
        ("in/*", VISIBLE),
        ("in/**", VISIBLE),
        ("in/*.txt", ["in/a.txt", "in/b[1].txt"]),
        ("in/[ab].txt", ["in/a.txt"]),
        ("in/b[1].txt", ["in/b[1].txt"]),
        ("*/?/*.csv", ["in/a/x.csv"]),
        ("**/*.csv", ["in/a/x.csv", "in/c/d/y.csv", "input.csv"]),
        ("in/_SUCCESS", ["in/_SUCCESS"]),
        ("in/_t*", ["in/_tmp/z.csv"]),
    ],
)
def test_folders_and_stores_follow_the_same_rules(pattern, names):
    assert list_files([pattern]) == names
    assert select(reversed(NAMES), pattern) == names


def test_names_and_order_are_the_users(tmp_path):
    assert list_files(["input.csv", "./in/*.txt", f"{tmp_path}/in/a/*", "in/../in/c/*/*"]) == [
        "input.csv",
        "./in/a.txt",
        "./in/b[1].txt",
        f"{tmp_path}/in/a/x.csv",
        "in/../in/c/d/y.csv",
    ]
    assert select(NAMES, "") == [*VISIBLE, "input.csv"]


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        (["absent"], "absent: there is no such file"),
        (["in/*.json"], "matches no file"),
        (["empty"], "matches no file"),
        (["in", "in/a.txt"], "in/a.txt is in the input twice"),
        (["input.csv", "link"], r"twice \(also as input.csv\)"),
        (["pipe"], "not a regular file"),
        (["dangling"], "no such file"),
        (["loop"], "a folder that contains it"),
    ],
)
def test_refusals(patterns, message):
    Path("empty").mkdir()
    Path("loop").mkdir()
    Path("loop/back").symlink_to(".")
    Path("link").symlink_to("input.csv")
    Path("dangling").symlink_to("absent")
    os.mkfifo("pipe")
    with pytest.raises(InputError, match=message):
        list_files(patterns)


def test_a_store_listing_without_a_match_is_refused():
    with pytest.raises(InputError, match="matches no file"):
        select(NAMES, "inp")


@contextmanager
def unprivileged():
    """Root reads everything. The real id changes too, because `os.access` goes by it."""
    ids = os.getresuid()
    if os.geteuid() == 0:
        os.setresuid(NOBODY, NOBODY, 0)
    try:
        yield
    finally:
        os.setresuid(*ids)


@pytest.mark.parametrize(("locked", "pattern"), [("in/a.txt", "in"), ("in/c", "in/**/*.csv")])
def test_what_cannot_be_read_is_not_left_out(locked, pattern):
    for path in (Path(), *Path().rglob("*")):
        path.chmod(0o755)
    Path(locked).chmod(0)
    try:
        with unprivileged(), pytest.raises(InputError, match=f"^{locked} cannot be read"):
            list_files([pattern])
    finally:
        Path(locked).chmod(0o700)


def test_small_pieces_share_a_task_in_order():
    def sizes(sizes):
        pieces = [Piece("in", (Extent(0, size, ""),)) for size in sizes]
        return [[piece.size for piece in task] for task in pack(pieces, 10)]

    assert sizes([4, 6, 0, 1, 30, 2, 3]) == [[4, 6, 0], [1], [30], [2, 3]]
    assert list(map(len, sizes([0] * (MAX_PIECES_PER_TASK + 1)))) == [MAX_PIECES_PER_TASK, 1]
    assert sizes([]) == []
