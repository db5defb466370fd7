"""A job's code, files and parameters on their way to workers that share nothing with the caller."""

import subprocess
import sys
import threading
from textwrap import dedent

import pytest

from chrysaor import Job
from chrysaor.errors import UsageError
from chrysaor.job import shipping
from chrysaor.job.shipping import Shipment


def python(cli, monkeypatch, *arguments, typed=""):
    for name, value in cli.env.items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, *arguments]
    ran = subprocess.run(
        command, cwd=cli.folder, input=dedent(typed), capture_output=True, text=True, timeout=300
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout.splitlines()


def test_a_job_file_brings_all_that_it_needs_and_all_is_counted_once(cli):
    cli.write("project/rules/__init__.py", "from .stems import stem")
    cli.write("project/rules/stems.py", "def stem(word, size): return word[:size]")
    cli.write("project/lazy.py", "def home(): return __file__")
    cli.write("project/data/stop.txt", "the")
    cli.write(
        "project/job.py",
        """
        import os
        from pathlib import Path
        from chrysaor import Job, count, param
        from rules import stem

        SIZE = param("size", 1)
        STOP = {Path("data/stop.txt").read_text(), Path(__file__).with_name("data").name}

        def stems(line):
            import lazy
            assert "project" not in lazy.home()
            count("lines")
            print("saw", line)
            os.write(1, b"raw bytes\\n")
            weight, *words = line.split()
            for word in set(words) - STOP - {Path("more.txt").read_text()}:
                yield stem(word, SIZE), word
            yield "sum", float(weight)

        def distinct(key, values):
            yield key, sum(values) if key == "sum" else list(set(values))

        job = Job(mapper=stems, reducer=distinct, files=["data"])
        """,
    )
    many = [f"ab{n}" for n in range(30)]
    cli.write("in", f"1e16 the cat and\nheavy dog\n1.0 {' '.join(many)}\n-1e16 data cat\n")
    options = ["--param", "size=2", "--file", cli.write("more.txt", "and"), "--split-size", "1"]
    ran = cli.run("project/job.py", "in", *options, "--skip-bad-records", 1, "--inject", "lie:a")
    found = {key: eval(value) for key, value in (line.split("\t") for line in cli.lines())}
    assert (sorted(found.pop("ab")), found) == (sorted(many), {"ca": ["cat"], "sum": 1.0})
    assert ran.report["counters"] == {"lines": 3}
    assert ran.report["skipped"] == [
        {"file": "in", "position": "the line at byte 17", "cause": "ValueError"}
    ]
    assert [cloud["outvoted"] > 0 for cloud in ran.report["clouds"].values()] == [
        True,
        False,
        False,
    ]
    assert ran.stderr.count("saw 1e16 the cat and") == 1
    assert ran.stderr.count("raw bytes") == 4


def test_a_notebook_brings_lambdas_closures_and_classes(cli, monkeypatch):
    cli.write("in", "1\n2\n3\n")
    cli.write("units.py", "FACTOR = 1\ndef scale(n): return n * FACTOR")
    cells = """
        import asyncio, enum, typing, units
        from dataclasses import dataclass
        from chrysaor import Job, agg

        @dataclass
        class Box:
            forgotten: int

        @dataclass(slots=True)
        class Box:
            size: int

        def job_for(modulus):
            class Parity(enum.Enum):
                EVEN, ODD = 0, 1

            class Parcel(typing.NamedTuple):
                box: Box

            pack = lambda n: [(Parity(int(n) % modulus), Parcel(Box(units.scale(int(n)))))]
            return Job(pack, reducer=agg.last)

        async def cell():
            units.FACTOR = 10
            print(*job_for(2).run("in", quiet=True), sep="\\n")

        asyncio.run(cell())
    """
    assert python(cli, monkeypatch, "-", typed=cells) == [
        "(<Parity.EVEN: 0>, Parcel(box=Box(size=20)))",
        "(<Parity.ODD: 1>, Parcel(box=Box(size=30)))",
    ]


def test_later_jobs_read_a_data_set_of_a_scripts_own_class(cli, monkeypatch):
    cli.write("in", "3\n4\n")
    cli.write(
        "first.py",
        """
        from dataclasses import dataclass
        from chrysaor import Job

        @dataclass
        class Square:
            side: int

            def area(self):
                return self.side**2

        if __name__ == "__main__":
            stored = Job(lambda line: [(line, Square(int(line)))]).run("in", "dataset:squares")
            print(dict(Job(lambda key, square: [(key, square.area())]).run(stored)))
        """,
    )
    assert python(cli, monkeypatch, "first.py") == ["{'3': 9, '4': 16}"]
    cli.write(
        "second.py",
        """
        from chrysaor import Job
        from first import Square

        job = Job(lambda key, square: [(square.area(), type(square) is Square)])
        """,
    )
    cli.run("second.py", "dataset:squares")
    assert cli.lines() == ["9\tTrue", "16\tTrue"]


def test_a_missing_package_is_named_before_any_task_starts(cli):
    cli.write("job.py", "import no_such_package")
    ran = cli("run", "job.py", cli.write("in", "x"), "-o", "out", status=2)
    assert "needs no_such_package" in ran.stderr and len(ran.stderr.splitlines()) == 1


def test_only_what_tasks_import_is_shipped_or_required(cli):
    source = """
        import json, msgspec.json, used
        if __name__ == "__main__":
            import pytest, unused
    """
    for name, text in {"job.py": source, "used.py": "import job", "unused.py": ""}.items():
        cli.write(name, text)
    for name in "side/a", "side/.secret", "side/.git/config":
        cli.write(name, "")
    shipment = Shipment()
    shipment.add_source(cli.folder / "job.py", cli.folder)
    shipment.add_side_files(["side"], cli.folder)
    assert sorted(shipment.files) == ["job.py", "side/a", "used.py"]
    assert shipment.packages == {"msgspec.json"}


def test_side_files_that_cannot_travel_are_refused(cli, monkeypatch):
    monkeypatch.setattr(shipping, "MAX_PROGRAM_SIZE", 10)
    one, other = (cli.folder / cli.write(f"{name}/same", name) for name in "ab")
    for names, complaint in [
        (["absent"], "does not exist"),
        ([one, other], "both be shipped as same"),
        ([cli.write("large", "x" * 11)], "make large files an input"),
    ]:
        with pytest.raises(UsageError, match=complaint):
            Shipment().add_side_files(names, cli.folder)


def test_a_closure_that_cannot_travel_is_refused(write):
    lock = threading.Lock()
    with pytest.raises(UsageError, match=r"cannot be sent to the clouds: .*lock"):
        Job(lambda line: [(line, lock.locked())]).run(write("in", "x"))
