"""What a job can say, each with an answer that is known."""

import random
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from chrysaor import Job, agg, batch, count, param, source
from chrysaor.errors import InputError, UsageError
from chrysaor.task.spec import MAX_COUNTER_NAME, MAX_COUNTERS
from chrysaor.task.values import PairError
from tests.harness import parts, prose
from tests.jobs.generated import listing
from tests.task.specimens import EVERYTHING, FAMILIES


def words(line):
    return [(word, 1) for word in line.split()]


def numbers(line):
    count("lines")
    yield line, 1
    yield "total", int(line)


def test_steps_are_chained_and_the_shorter_job_is_left_as_it_was(write):
    counts = Job(words, reducer=agg.sum)
    by_count = counts.then(lambda word, n: [(n, word)], reducer=listing, sort_values=True)
    longest = by_count.then(lambda n, some: [(None, len(some))]).then(reducer=agg.max)
    write("in", "c b a\nb c\nd d d\n")
    options = {"split_size": 1, "reducers": 2}
    assert dict(longest.run_here("in", **options)) == {None: 2}
    assert dict(by_count.run_here("in", **options)) == {1: ["a"], 2: ["b", "c"], 3: ["d"]}
    assert dict(counts.run_here("in", **options)) == {"a": 1, "b": 2, "c": 2, "d": 3}


@pytest.mark.parametrize("partitioner", ["hash", "range"])
def test_a_step_that_gets_no_pairs_gives_none(write, partitioner):
    job = Job(lambda _: None, reducer=agg.mean, partitioner=partitioner)
    job = job.then(reducer=listing, partitioner=partitioner)
    assert list(job.run_here(write("in", "a\n"), reducers=2)) == []


def test_every_type_reaches_the_reducer_the_next_step_and_the_caller(write):
    job = Job(lambda _: enumerate(EVERYTHING), reducer=listing)
    job = job.then(lambda n, values: [((n, *values), values[0])], reducer=agg.first)
    expected = [((n, value), value) for n, value in enumerate(EVERYTHING)]
    assert repr(list(job.run_here(write("in", "x")))) == repr(expected)


def test_named_inputs_have_their_own_mappers_and_formats(write):
    job = Job(
        {
            "people": lambda row: [(row["id"], (source(), row["name"]))],
            "orders": lambda order: [(order["by"], (source(), order["item"]))],
        },
        reducer=listing,
        format={"people": "csv", "orders": "jsonl"},
    )
    inputs = {
        "orders": [
            write("o1", '{"by": "7", "item": "tea"}'),
            write("o2", '{"by": "7", "item": 2}'),
        ],
        "people": write("p", "id,name\n7,Ada\n"),
    }
    assert dict(job.run_here(inputs)) == {"7": [("p", "Ada"), ("o1", "tea"), ("o2", 2)]}
    with pytest.raises(UsageError, match="needs its input orders"):
        job.run_here({"people": "p"})


def test_a_map_only_job_keeps_the_order_of_its_input(write):
    lines = [f"{n * 7919 % 100:02}" for n in range(24)]
    job = Job(lambda line: [(line, None)], output="lines")
    result = job.run_here(write("in", "\n".join(lines)), "out", split_size=6)
    assert [key for key, _ in result] == lines
    assert b"".join(parts("out").values()).decode().split() == lines
    assert len(parts("out")) == 12


def test_a_custom_partitioner_chooses_the_part(write):
    job = Job(words, reducer=agg.sum, partitioner=lambda word, parts: len(word) % parts, reducers=3)
    job.run_here(write("in", "bb a ccc dddd a"), "out")
    assert list(parts("out").values()) == [b"ccc\t1\n", b"a\t2\ndddd\t1\n", b"bb\t1\n"]
    with pytest.raises(ValueError, match="chose -1, not 0 to 1"):
        Job(words, reducer=agg.sum, partitioner=lambda *_: -1).run_here("in", reducers=2)


def test_ranges_give_one_order_and_even_parts(write):
    keys = random.Random(0).sample(range(-5000, 5000), 4000)
    job = Job(lambda line: [(int(line), 1)], reducer=agg.sum, partitioner="range", reducers=4)
    result = job.run_here(write("in", "\n".join(map(str, keys))), "out", split_size=5000)
    assert [key for key, _ in result] == sorted(keys)
    assert all(700 < part.count(b"\n") < 1300 for part in parts("out").values())


def test_a_class_is_set_up_once_for_each_task(write):
    class Numbering:
        def __init__(self):
            count("tasks")
            self.seen = 0

        def __call__(self, line):
            self.seen += 1
            yield line, self.seen

    result = Job(Numbering).run_here(write("in", "a\nb\nc\nd\n"), split_size=4)
    assert list(result) == [("a", 1), ("b", 2), ("c", 1), ("d", 2)]
    assert result.counters == {"tasks": 2}


def test_a_stop_iteration_is_an_error_and_not_the_end_of_the_input(write):
    def stop(*_):
        return next(iter(()))

    write("in", "a\nb\n")
    for role in "mapper", "combiner", "reducer", "partitioner", "sort_values":
        with pytest.raises((RuntimeError, StopIteration)):
            Job(**{"mapper": words, "reducer": listing, role: stop}).run_here("in", reducers=2)


@pytest.mark.parametrize("items", [*FAMILIES.values(), [1, "a", None]], ids=[*FAMILIES, "mixed"])
def test_a_batch_reducer_that_returns_its_frame_changes_nothing(write, items):
    job = Job(lambda _: enumerate(items), reducer=batch(lambda frame: frame))
    assert list(job.run_here(write("in", "x"))) == list(enumerate(items))


def test_batch_functions_agree_with_plain_ones(write, tiny_runs):
    @batch
    def lengths(frame):
        word = pl.col("line").str.split(" ").explode()
        return frame.select(key=pl.struct(word, n=word.str.len_chars()), value=word.str.len_bytes())

    @batch
    def totals(frame):
        return frame.group_by("key", maintain_order=True).agg(pl.col("value").sum())

    def plain_lengths(line):
        return [((word, len(word)), len(word.encode())) for word in line.split()]

    write("in", prose(60))
    results = [
        list(Job(mapper, reducer=reducer).run_here("in", split_size=700, reducers=2))
        for mapper in (lengths, plain_lengths)
        for reducer in (totals, lambda key, values: [(key, sum(values))])
    ]
    assert results == [results[0]] * 4
    assert sum(value for _, value in results[0]) == len("".join(prose(60).split()).encode())


def test_polars_own_types_pass_from_a_batch_mapper_to_a_batch_reducer(write):
    noon = datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("Europe/Lisbon"))
    fields = {
        "0": [noon, None],
        "1": [Decimal("2.50"), None],
        "2": [[1], []],
        "3": [None, date.min],
    }
    frame = pl.DataFrame({"key": [1, 2], "value": pl.DataFrame(fields).to_struct()})
    seen = []
    job = Job(batch(lambda _: frame), reducer=batch(lambda pairs: seen.append(pairs) or pairs))
    assert dict(job.run_here(write("in", "x")))[1] == (noon, Decimal("2.50"), [1], None)
    assert [each.schema for each in seen] == [frame.schema]


def test_sampling_for_ranges_counts_and_skips_nothing_twice(write):
    job = Job(numbers, reducer=agg.sum, partitioner="range", reducers=2)
    result = job.run_here(write("in", "1\nx\n3\n"), skip_bad_records=1)
    assert (result.counters, len(result.skipped)) == ({"lines": 2}, 1)


def test_counters_have_limits(write):
    write("in", "x")
    most = Job(lambda _: [count(str(n)) or (n, n) for n in range(param("n"))])
    assert len(most.run_here("in", params={"n": MAX_COUNTERS}).counters) == MAX_COUNTERS
    with pytest.raises(ValueError, match=f"at most {MAX_COUNTERS} counters"):
        most.run_here("in", params={"n": 10**12})
    with pytest.raises(ValueError, match=f"at most {MAX_COUNTER_NAME} characters"):
        Job(lambda _: count("x" * 10**6)).run_here("in")
    with pytest.raises(TypeError, match="float"):
        Job(lambda _: count("x", 0.5)).run_here("in")


def test_a_skipped_record_is_listed_and_leaves_nothing_behind(write):
    inputs = [write("a", b"1\nx\n3\n"), write("b", b"\xff\n5\n")]
    job = Job(numbers, reducer=agg.sum)
    result = job.run_here(inputs, skip_bad_records=2)
    assert dict(result) == {"1": 1, "3": 1, "5": 1, "total": 9}
    assert result.counters == {"lines": 3}
    assert [(each.file, each.position, each.cause[:14]) for each in result.skipped] == [
        ("a", "line 2", "ValueError"),
        ("b", "line 1", "0xff at byte 0"),
    ]
    with pytest.raises(ValueError, match="invalid literal"):
        job.run_here(inputs)
    for split_size in 1, 100:  # The limit is for the job, however many tasks it has.
        with pytest.raises(InputError, match="b, line 1"):
            job.run_here(inputs, "out", skip_bad_records=1, split_size=split_size)
    assert not Path("out").exists()


@pytest.mark.parametrize("error", [MemoryError, OSError, ImportError])
def test_the_machines_troubles_skip_no_record(write, error):
    def failing(line):
        raise error

    with pytest.raises(error):
        Job(failing).run_here(write("in", "x"), skip_bad_records=5)


@pytest.mark.parametrize(
    ("text", "default", "value"),
    [
        ("7", 1, 7),
        ("7", 0.5, 7.0),
        ("7", None, "7"),
        ("No", True, False),
        ("2.50", Decimal(0), Decimal("2.50")),
        ("2024-02-29", date.min, date(2024, 2, 29)),
        ('["a"]', (), ("a",)),
    ],
)
def test_a_parameter_takes_the_type_of_its_default(write, text, default, value):
    job = Job(lambda _: [(param("given", default), param("other", default))])
    found = list(job.run_here(write("in", "x"), params={"given": text}))
    assert repr(found) == repr([(value, default)])


def test_a_bad_parameter_is_named_and_never_skipped(write):
    with pytest.raises(UsageError, match="--param k=VALUE"):
        Job(lambda _: param("k")).run_here(write("in", "x"), skip_bad_records=1)
    with pytest.raises(UsageError, match=r"--param k: '1\.5' is not a valid int"):
        Job(lambda _: param("k", 1)).run_here("in", params={"k": "1.5"})


def test_run_here_is_the_callers_own_process_and_leaves_it_as_it_was(write, capsys):
    seen, state, folder = [], random.getstate(), Path.cwd()

    def mapper(line):
        seen.append(line)
        print("saw", line)
        yield Path("side").read_text(), random.random()

    job = Job(mapper, files=folder / write("side", "shipped"))
    assert list(job.run_here(write("in", "x"))) == list(job.run_here("in"))
    assert (seen, capsys.readouterr().out) == (["x", "x"], "saw x\n" * 2)
    assert (random.getstate(), Path.cwd()) == (state, folder)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"reducer": "sum"}, "is a function"),
        ({"sort_values": True}, "without a reducer"),
        ({"reducer": listing, "combiner": agg.mean}, "mean of means"),
        ({"reducer": agg.sum, "combiner": listing}, "its own combiner"),
        ({"reducer": listing, "partitioner": "random"}, "partitioner is"),
        ({"reducer": listing, "reducers": 0}, "reducers must be"),
        ({"reducer": listing, "reducers": 2.5}, "reducers must be"),
        ({"reducer": listing, "sort_values": "time"}, "sort_values is"),
        ({"reducer": sum}, r"use agg\.sum"),
        ({"format": {"left": "csv"}}, "same inputs"),
    ],
)
def test_a_job_that_makes_no_sense_is_refused_as_it_is_made(arguments, complaint):
    with pytest.raises(UsageError, match=complaint):
        Job(words, **arguments)


def test_a_batch_function_must_return_pairs(write):
    with pytest.raises(PairError, match=r"`key` and `value`, not \['line'\]"):
        Job(batch(lambda frame: frame)).run_here(write("in", "x"))
