import io
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from chrysaor.errors import InputError
from chrysaor.formats import Parquet
from tests.formats.reading import cut, items, positions, read


def parquet(columns, **options):
    file = io.BytesIO()
    pq.write_table(pa.table(columns), file, **options)
    return file.getvalue()


@pytest.mark.parametrize("method", ["records", "frames"])
@pytest.mark.parametrize(("split_size", "pieces"), [(1, 10), (10**6, 1)])
def test_row_groups_are_split(method, split_size, pieces):
    data = parquet({"k": range(95), "v": ["a"] * 95}, row_group_size=10)
    assert len(cut(Parquet(), data, split_size)) == pieces
    rows = read(Parquet(), data, split_size, method=method)
    assert rows == [{"k": k, "v": "a"} for k in range(95)]
    assert positions(Parquet(), data, split_size, method) == [f"row {n}" for n in range(1, 96)]


MOMENT = datetime(2020, 1, 2, 3, 4, 5, 6)


@pytest.mark.parametrize("method", ["records", "frames"])
@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (2**64 - 1, pa.uint64()),
        (Decimal("2.50"), pa.decimal128(9, 2)),
        (Decimal(10**50), pa.decimal256(60, 0)),
        (date(2020, 1, 2), pa.date32()),
        (time(1, 2), pa.time64("ns")),
        (MOMENT, pa.timestamp("ns")),
        (MOMENT.replace(tzinfo=timezone(timedelta(hours=5.5))), pa.timestamp("us", "+05:30")),
        ([{"at": MOMENT}], pa.list_(pa.struct({"at": pa.timestamp("ns")}))),
        ({"a": 1}, pa.map_(pa.string(), pa.int8())),
        ("a", pa.dictionary(pa.int8(), pa.string())),
        (b"\xff", pa.binary()),
    ],
)
def test_types(method, value, dtype):
    rows = read(Parquet(), parquet({"k": pa.array([value, None], dtype)}), method=method)
    assert rows == [{"k": value}, {"k": None}]
    assert type(rows[0]["k"]) is type(value)


@pytest.mark.parametrize("int96", [False, True])
def test_nanoseconds_are_never_dropped(int96):
    columns = {"k": [1], "at": pa.array([[1001]], pa.list_(pa.timestamp("ns")))}
    data = parquet(columns, use_deprecated_int96_timestamps=int96)
    [batch] = items(Parquet(), data, method="frames")
    assert batch.rows["at"].cast(pl.List(pl.Int64)).to_list() == [[1001]]
    with pytest.raises(InputError, match=r"^in: column 'at' .*Parquet\(columns="):
        read(Parquet(), data)
    assert read(Parquet(columns=["k"]), data) == [{"k": 1}]


def test_far_dates_as_spark_writes_them():
    moments = [datetime(9999, 12, 31), None, datetime(1, 1, 1), MOMENT]
    data = parquet({"at": moments}, use_deprecated_int96_timestamps=True)
    assert read(Parquet(), data) == [{"at": moment} for moment in moments]


@pytest.mark.parametrize(
    "dtype",
    [
        *(pa.timestamp(unit, zone) for unit in ("ms", "us") for zone in (None, "UTC", "-03:30")),
        pa.timestamp("ms", "Europe/Lisbon"),
        pa.date32(),
        pa.decimal128(38, 0),
        pa.decimal128(38, 12),
    ],
)
def test_times_and_decimals_are_what_pyarrow_makes_of_them(dtype):
    numbers = pa.array([0, 1, -1, None, 700_000, -700_000], pa.int32()).cast(pa.int64())
    if pa.types.is_timestamp(dtype):  # In Lisbon, both of these are half past one.
        numbers = pa.concat_arrays([numbers, pa.array([1729989000_000, 1729992600_000])])
    column = numbers.cast(pa.int32()).cast(dtype) if dtype == pa.date32() else numbers.cast(dtype)
    rows = read(Parquet(), parquet({"k": column}))
    assert repr([row["k"] for row in rows]) == repr(column.to_pylist())


def test_no_rows():
    assert read(Parquet(), parquet({"k": pa.array([], pa.int8())})) == []


def test_columns_must_be_there_once():
    with pytest.raises(InputError, match="no columns are named 'v'"):
        cut(Parquet(columns=["v"]), parquet({"k": [1]}))
    with pytest.raises(InputError, match="2 columns are named 'k'"):
        cut(Parquet(), parquet(pa.table([[1], [2]], names=["k", "k"])))


def test_damage_is_refused():
    data = parquet({"k": ["needle"]}, compression="none", write_page_checksum=True)
    for damaged in data[:-1], data[-30:], b"k,v\n", data.replace(b"needle", b"noodle", 1):
        with pytest.raises(InputError, match=r"^in: the file is cut short, damaged"):
            read(Parquet(), damaged)


def test_a_damaged_footer_never_crashes():
    data = parquet({"v": [["a"]] * 4}, row_group_size=2, store_schema=False)
    refusals = 0
    for offset in range(cut(Parquet(), data)[0].extents[1].start, len(data)):
        damaged = bytearray(data)
        damaged[offset] ^= 2
        try:
            read(Parquet(), bytes(damaged), 1)
        except InputError:
            refusals += 1
    assert refusals > 50
