import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chrysaor.errors import InputError, UsageError
from chrysaor.formats import Csv, raw
from chrysaor.formats.base import BadRecord
from tests.formats.reading import cut, positions, read, read_every_way

CLEAN = "name,city,sum\nAnn,Zürich,1\nBob,,2\n"
ROWS = [{"name": "Ann", "city": "Zürich", "sum": "1"}, {"name": "Bob", "city": "", "sum": "2"}]
SAVED = {
    "clean": CLEAN,
    "no final newline": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "sep": "\ufeffsep=:\r\n" + CLEAN.replace(",", ":"),
    "empty rows": "\n,,\n" + CLEAN.replace("\n", "\n,,\n \n"),
    "title": "Sums by city\n" + CLEAN,
    "padded title": "Sums,,\n,,\n" + CLEAN,
    "title with a comma": "Sums, by city\n\n" + CLEAN.replace(",", ";"),
    "preamble": "Account,12\nPeriod,May\n\n" + CLEAN,
    "comments": "# a, b, c, d\n# e\n" + CLEAN,
    "padded rows": CLEAN.replace("\n", ",,\n"),
    "padded names": CLEAN.replace("city", " city "),
    "spaces after commas": CLEAN.replace("Zürich", '"Zürich"').replace(",", ", "),
    "all quoted": '"name";"city";"sum"\n"Ann";"Zürich";"1"\n"Bob";"";"2"\n',
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_as_the_clean_one(way):
    assert read_every_way(Csv(), SAVED[way].encode()) == ROWS


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_encodings(encoding):
    assert read_every_way(Csv(encoding=encoding), SAVED["tabs"].encode(encoding)) == ROWS


@pytest.mark.parametrize(
    ("data", "rows"),
    [
        ('k,v\na,"1\n\r\n\r2"\nb,3\n', [("a", "1\n\r\n\r2"), ("b", "3")]),
        ('k,v\n5" nail,x\n"a\n,""b""\n",6" nail\n', [('5" nail', "x"), ('a\n,"b"\n', '6" nail')]),
        ('k,v\n"",""\n"\n",","\n', [("", ""), ("\n", ",")]),
        ("k;v\n1,5;2,5\n3,5;4\n", [("1,5", "2,5"), ("3,5", "4")]),
        ("k,v\n1,a;b\n2,c;d\n", [("1", "a;b"), ("2", "c;d")]),
        ("k,v\nx^, 007 \n\ufeff,NA\n#,\n", [("x^", " 007 "), ("\ufeff", "NA"), ("#", "")]),
        ('k\na;b\n\n""\nc\n', [("a;b",), ("",), ("c",)]),
        ('k, v\na,  "b, \n"\nd, e\n', [("a", "b, \n"), ("d", "e")]),
        ("k,v", []),
    ],
)
def test_fields_are_kept_as_they_are(data, rows):
    assert read_every_way(Csv(), data.encode()) == [dict(zip("kv", r, strict=False)) for r in rows]


def test_each_file_is_read_by_its_own_header():
    assert read_every_way(Csv(), b"k,v\na,1\n") == [{"k": "a", "v": "1"}]
    assert read_every_way(Csv(), b"v,k\n2,a\n") == [{"k": "a", "v": "2"}]
    assert read_every_way(Csv(), b",v\n0,a\n") == [{"": "0", "v": "a"}]
    assert read_every_way(Csv(), b"People\n\nk,2020\na,1\n") == [{"k": "a", "2020": "1"}]


def test_a_file_with_quoted_line_breaks_is_split():
    data = b"k,v\n" + b'5" nail,"a\nb"\n' * 1000
    assert len(cut(Csv(), data, 1400)) in range(8, 13)


@pytest.mark.parametrize("method", ["records", "frames"])
@pytest.mark.parametrize("split_size", [1, 9, 99])
def test_positions_are_lines_of_the_file(method, split_size):
    data = b'A title\n\nk,v\na,"1\n2"\n\nb\nc,3\nd,4\n'
    assert positions(Csv(), data, split_size, method) == ["line 4", "line 7", "line 8", "line 9"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"b", "has 1 field, not 2"),
        (b"b,2,", "has 3 fields, not 2"),
        (b'"b"c,"2\n"', "Csv(quote=None) if quotes are ordinary characters (the row has 2 lines)"),
        (b"\xe9,2", "0xe9 at byte 8 is not utf-8"),
    ],
)
def test_bad_rows(row, cause):
    first, bad, last = read_every_way(Csv(), b"k,v\na,1\n" + row + b"\nc,3\n")
    assert (first, bad.position, last) == ({"k": "a", "v": "1"}, "line 3", {"k": "c", "v": "3"})
    assert cause in bad.cause


@pytest.mark.parametrize(
    "data",
    [b"k,v\na,b,c\nd,e,f\n", b"k,v\n\n1,2,3\n\n4,5,6\n", b"k\n1,5\n2,5\n", b"k,\na,b\nc,d\n"],
)
def test_a_header_that_is_too_short_is_not_taken_for_a_title(data):
    assert [type(row) for row in read_every_way(Csv(), data)] == [BadRecord, BadRecord]


@pytest.mark.parametrize(
    ("data", "message", "options", "row"),
    [
        (b"k,k\na,b\n", "2 columns are named 'k'", {"columns": ["k", "v"]}, {"k": "a", "v": "b"}),
        (b"A,,B\nk,v,w\n1,2,3\n", "no name", {"skip_lines": 1}, {"k": "1", "v": "2", "w": "3"}),
        (b"k,,w\n1,2,3\n", "no name", {"columns": [*"kvw"]}, {"k": "1", "v": "2", "w": "3"}),
        (b"k;v,w\n1;2,3\n", 'could be "," or ";"', {"delimiter": ";"}, {"k": "1", "v,w": "2,3"}),
        (b"1,2\n", "only numbers", {"header": False, "columns": ["k", "v"]}, {"k": "1", "v": "2"}),
        (b"1,2\na,b\n", "only numbers", {"skip_lines": 0}, {"1": "a", "2": "b"}),
        (b"tags\na;b\nc;d\n", "a title or", {"skip_lines": 0}, {"tags": "a;b"}),
        (b"tags\na;b\nc;d\n", "a title or", {"skip_lines": 1}, {"a": "c", "b": "d"}),
        (b"My list\n\nk\na\n", "a title or", {"skip_lines": 1}, {"k": "a"}),
        (b'k,v\n"a,b\nc,d\n', "not closed", {"quote": None}, {"k": '"a', "v": "b"}),
        (b'"k"x,v\na,b\n', "do not pair up", {"quote": None}, {'"k"x': "a", "v": "b"}),
        (b"\xe9\na\n", "0xe9 at byte 0", {"encoding": "cp1252"}, {"é": "a"}),
        (b"k\0\n\0a\0", "NUL", {"encoding": "utf-16-le"}, {"k": "a"}),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_option_that_settles_it(data, message, options, row):
    for split_size in 1, 99:
        with pytest.raises(InputError, match=rf"^in, line \d: .*{message}") as refusal:
            read(Csv(), data, split_size)
        assert all(option in str(refusal.value) for option in options)
    assert read_every_way(Csv(**options), data)[0] == row


def test_a_tsv_file_prefers_tabs():
    assert read(Csv(), CLEAN.encode(), name="in.tsv") == ROWS
    assert read(Csv(), b"k\tv,w\n1\t2,3\n", name="in.tsv") == [{"k": "1", "v,w": "2,3"}]


@pytest.mark.parametrize("method", ["records", "frames"])
def test_long_fields_and_wide_rows(method):
    field = 'a "b",\n' * 150_000
    data = 'k,v\n1,"{}"\n2,c\n'.format(field.replace('"', '""')).encode()
    assert read(Csv(), data, 10**5, method=method) == [{"k": "1", "v": field}, {"k": "2", "v": "c"}]
    for width in 500, 5000:
        names = [f"c{index}" for index in range(width)]
        data = f"{','.join(names)}\n".encode() * 2
        assert read(Csv(), data, method=method) == [{name: name for name in names}]


def test_an_open_quote_is_refused_at_the_limit(monkeypatch):
    monkeypatch.setattr(raw, "MAX_RECORD_SIZE", 2**20)
    with pytest.raises(InputError, match=r"line 3: .* not closed within 1 MiB"):
        read(Csv(), b'k,v\na,1\nb,"2\n' + b"c,3\n" * 400_000)


@pytest.mark.parametrize(
    "options",
    [{"delimiter": "::"}, {"quote": ","}, {"header": False}, {"columns": "ab"}, {"skip_lines": -1}],
)
def test_bad_options(options):
    with pytest.raises(UsageError, match=next(iter(options))):
        Csv(**options)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.tuples(*[st.text('a,"\r\n é', max_size=4)] * 2), max_size=5))
def test_what_the_csv_module_writes_is_read_back(rows):
    text = io.StringIO()
    csv.writer(text).writerows([("id", "k", "v"), *(("x", *row) for row in rows)])
    expected = [{"id": "x", "k": k, "v": v} for k, v in rows]
    assert read_every_way(Csv(), text.getvalue().encode()) == expected


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text('a,"\n\r ', max_size=20), st.booleans())
def test_rows_end_where_the_csv_module_ends_them(text, spaced):
    text += '\na"\nz,z'  # Closes an open quote, and is plain text otherwise.
    header = "k, v\n" if spaced else "k,v\n"
    found = read_every_way(Csv(skip_lines=0), (header + text).encode())
    lines = io.StringIO(text, newline="").readlines()
    reader, expected, first = csv.reader(lines, skipinitialspace=spaced), [], 0
    for row in reader:
        if lines[first].strip(", \r\n"):
            expected.append(row)
        first = reader.line_num
    for record, row in zip(found, expected, strict=True):
        assert isinstance(record, BadRecord) or list(record.values()) == row
