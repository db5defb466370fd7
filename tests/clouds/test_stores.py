"""One conformance suite for a folder, HDFS and S3, and then what is particular to each."""

import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from chrysaor.errors import UsageError
from chrysaor.stores import open_store
from chrysaor.stores.file import open_blob


def hdfs_address(hadoop):
    return f"{hadoop.store_url}/stores/{os.urandom(4).hex()}"


@pytest.fixture(params=["folder", "hadoop", "s3"])
def place(request, tmp_path):
    if request.param == "hadoop":
        return hdfs_address(request.getfixturevalue("hadoop")), {}
    if request.param == "s3":
        return f"s3://cloud-a/{os.urandom(4).hex()}", request.getfixturevalue("s3").options
    return str(tmp_path / "store"), {}


@pytest.fixture
def store(place):
    return open_store(*place)


@pytest.fixture
def put(tmp_path):
    def put(store, name, data, **options):
        file = tmp_path / os.urandom(8).hex()
        file.write_bytes(data)
        store.put(name, file, **options)
        assert not file.exists()

    return put


def sizes(store, folder=""):
    return {name: entry.size for name, entry in store.list(folder).items()}


def test_reads_are_short_only_at_the_end(store, put):
    put(store, "a/digits", b"0123456789", durable=True)
    put(store, "a/empty", b"")
    for start, size in [(0, 10), (3, 4), (7, 100), (10, 5), (50, 5), (4, 0)]:
        assert store.read("a/digits", start, size) == b"0123456789"[start : start + size]
    assert store.read("a/empty", 0, 5) == b""


def test_what_is_missing(store):
    with pytest.raises(FileNotFoundError):
        store.read("no/blob", 0, 1)
    assert store.list("") == store.list("no/folder") == {}
    store.remove("no/blob")


def test_a_large_blob(store, put):
    data = random.Random(1).randbytes(20_000_000)
    put(store, "large", data)
    with open_blob(store, "large", len(data)) as file:
        assert file.read() == data


def test_listing_and_removing_go_by_whole_names(store, put):
    for name in ["run/x", "run/deep/er/y", "run/xy", "run-2/z"]:
        put(store, name, name.encode())
    assert sizes(store, "run") == {"x": 5, "deep/er/y": 13, "xy": 6}
    assert abs(store.list("run")["x"].modified - time.time()) < 600
    store.remove("run/x")
    assert set(sizes(store)) == {"run/deep/er/y", "run/xy", "run-2/z"}
    store.remove("run")
    assert sizes(store) == {"run-2/z": 7}


def test_names_as_people_write_them(store, put):
    names = ["a b+c.txt", "year=2026/día #1.csv", "100%25.txt", "50%", "q?x&y=1;z", "[1]~{2}*"]
    for name in names:
        put(store, name, name.encode())
    assert set(store.list("")) == set(names)
    for name in names:
        assert store.read(name, 0, 100) == name.encode()


def test_racing_writers_leave_one_whole_blob(store, put):
    versions = [bytes([number]) * 200_000 for number in range(6)]
    put(store, "blob", b"old")
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda data: put(store, "blob", data), versions))
    assert store.read("blob", 0, 300_000) in versions
    assert sizes(store) == {"blob": 200_000}


def test_a_failed_write_keeps_the_old_blob(store, put, tmp_path):
    put(store, "blob", b"old")
    with pytest.raises(OSError):
        store.put("blob", tmp_path / "absent")
    assert sizes(store) == {"blob": 3}


FORKING = """
import os, sys, warnings
from chrysaor.stores import open_store
warnings.simplefilter("error")  # Python warns of a fork while another thread runs.
address, options = sys.argv[1], dict(word.split("=", 1) for word in sys.argv[2:])
open_store(address, options)
loaded = {name for name in sys.modules if "store" in name}
for _ in range(2):
    if os.fork() == 0:
        os.write(1, open_store(address, options).read("blob", 0, 9))
        os._exit(loaded != {name for name in sys.modules if "store" in name})
    assert os.wait()[1] == 0
"""


def test_a_parent_that_opened_the_store_may_fork(place, store, put):
    put(store, "blob", b"child ")
    address, options = place
    command = [sys.executable, "-c", FORKING, address, *map("=".join, options.items())]
    assert subprocess.check_output(command, timeout=60) == b"child child "


def test_each_kind_takes_its_own_options(hadoop, s3, put, tmp_path):
    options = s3.options | {"user": hadoop.user, "azure_storage_account_name": "other"}
    for address in (hdfs_address(hadoop), "s3://cloud-a/mixed", str(tmp_path / "store")):
        put(open_store(address, options), "blob", b"data")
        assert open_store(address, options).read("blob", 0, 4) == b"data"


@pytest.mark.parametrize(
    ("address", "options", "advice"),
    [
        ("hdfs://localhost:8020/data", {}, "webhdfs://localhost:9870/data"),
        ("ftp://localhost/data", {}, "no store has the scheme ftp://"),
        ("webhdfs://localhost:http/data", {}, "bad port"),
        ("s3://key:hunter2@bucket/data", {}, "credentials go in its options"),
        ("s3://bucket", {"secret_acess_key": "hunter2"}, "secret_acess_key"),
    ],
)
def test_bad_addresses_and_options_are_named(address, options, advice):
    with pytest.raises(UsageError, match=advice) as raised:
        open_store(address, options)
    assert "hunter2" not in str(raised.value)


def test_hdfs_keeps_other_users_out(hadoop, put):
    address = hdfs_address(hadoop)
    put(open_store(address, {}), "runs/blob", b"private")
    stranger = open_store(address, {"user": "stranger"})
    with pytest.raises(PermissionError):
        stranger.read("runs/blob", 0, 7)
    with pytest.raises(PermissionError):
        stranger.list("")


def test_hdfs_errors_are_not_data(hadoop, put):
    store = open_store(hdfs_address(hadoop), {})
    put(store, "folder/blob", b"data")
    with pytest.raises(OSError, match="RENAME"):
        put(store, "folder", b"a file cannot replace a folder")
    assert sizes(store) == {"folder/blob": 4}
    rpc_port = open_store(hadoop.hdfs_url.replace("hdfs", "webhdfs"), {})
    with pytest.raises(OSError, match="HTTP port") as raised:
        rpc_port.read("blob", 0, 4)
    assert not isinstance(raised.value, FileNotFoundError)


def test_hdfs_does_not_repeat_a_bad_token(hadoop):
    store = open_store(hdfs_address(hadoop), {"delegation_token": "hunter2hunter2"})
    with pytest.raises(OSError) as raised:
        store.remove("blob")
    assert "hunter2" not in str(raised.value)


def test_s3_names_a_bad_login_without_the_secret(s3):
    store = open_store("s3://cloud-a", s3.options | {"secret_access_key": "hunter2hunter2"})
    with pytest.raises(PermissionError, match="SignatureDoesNotMatch") as raised:
        store.read("blob", 0, 1)
    assert "hunter2" not in str(raised.value)


def test_s3_is_set_up_by_the_environment_too(s3, put, monkeypatch):
    for name, value in s3.env.items():
        monkeypatch.setenv(name, value)
    put(open_store("s3://cloud-a/environment", {}), "blob", b"data")
    assert open_store("s3://cloud-a", s3.options).read("environment/blob", 0, 4) == b"data"
    with pytest.raises(OSError, match="allow_http"):
        open_store("s3://cloud-a", {"allow_http": "false"}).read("environment/blob", 0, 4)
