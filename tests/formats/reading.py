"""Reading bytes through a format the way a run does: cut first, then piece by piece."""

import hashlib
import io

from chrysaor.formats.base import BadRecord


def cut(format, data, split_size=2**30, name="in"):
    pieces = list(format.cut(name, io.BytesIO(data), split_size))
    extents = sorted({extent for piece in pieces for extent in piece.extents}, key=_start)
    assert b"".join(_bytes(data, extent) for extent in extents) == data
    assert all(hashlib.sha256(_bytes(data, it)).hexdigest() == it.digest for it in extents)
    return pieces


def items(format, data, split_size=2**30, name="in", method="records"):
    for piece in cut(format, data, split_size, name):
        extents = [io.BytesIO(_bytes(data, extent)) for extent in piece.extents]
        yield from getattr(format, method)(piece, extents)


def read(format, data, split_size=2**30, name="in", method="records"):
    """Records and bad records, in order."""
    found = []
    for item in items(format, data, split_size, name, method):
        if isinstance(item, BadRecord):
            found.append(item)
        elif method == "records":
            found += item.rows
        elif item.rows.columns in (["line"], ["record"]):
            found += item.rows.to_series().to_list()
        else:
            found += item.rows.to_dicts()
    return found


def positions(format, data, split_size=2**30, method="records"):
    found = []
    for item in items(format, data, split_size, method=method):
        if isinstance(item, BadRecord):
            found.append(item.position)
        else:
            found += map(item.locate, range(len(item.rows)))
    return found


def read_every_way(format, data, name="in", methods=("records", "frames")):
    """The records, which must be the same as rows and as frames at every split size."""
    expected = read(format, data, name=name)
    seen = set()
    for split_size in range(1, len(data) + 2):
        if (pieces := tuple(cut(format, data, split_size, name))) not in seen:
            seen.add(pieces)
            for method in methods:
                found = read(format, data, split_size, name, method)
                assert _causes(found) == _causes(expected), (split_size, method)
    return expected


def _causes(records):
    return [(BadRecord, it.cause) if isinstance(it, BadRecord) else it for it in records]


def _bytes(data, extent):
    return data[extent.start : extent.start + extent.size]


def _start(extent):
    return extent.start
