import bz2
import gzip
import io
import lzma
import tracemalloc
from compression import zstd

import pytest

from chrysaor.errors import InputError
from chrysaor.formats import Csv, Text, raw
from tests.formats.reading import cut, read, read_every_way

pytestmark = pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("in.gz", gzip.compress),
        ("in.BZ2", bz2.compress),
        ("in.xz", lambda data: lzma.compress(data, preset=0)),
        ("in.zst", zstd.compress),
    ],
)


def test_joined_files_give_the_records_of_both(name, compress):
    data = compress(b"k\r\na\r") + compress(b"") + compress(b"\nb\n") + b"\0" * 4
    assert len(cut(Text(), data, 1, name)) == 1
    assert read_every_way(Text(), data, name) == ["k", "a", "b"]
    assert read_every_way(Csv(), data, name) == [{"k": "a"}, {"k": "b"}]


def test_a_truncated_file_is_refused(name, compress):
    first, second = compress(b"a\n"), compress(b"b\n")
    for size in range(1, len(second)):
        for data in second[:size], first + second[:size]:
            with pytest.raises(InputError, match=f"^{name}: the file is cut short or damaged"):
                read(Text(), data, name=name)


def test_a_damaged_later_member_is_not_passed_over(name, compress):
    with pytest.raises(InputError, match="damaged"):
        read(Text(), compress(b"a\n" * 9) + b"?" + compress(b"b\n")[1:], name=name)


def test_memory_is_bounded(name, compress):
    file = io.BytesIO(compress(b"a" * 2**24))
    tracemalloc.start()
    sizes = [len(chunk) for chunk in raw.chunks(name, file)]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert sizes == [raw.CHUNK_SIZE] * (2**24 // raw.CHUNK_SIZE)
    assert peak < 2**23
