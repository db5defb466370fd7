"""mrjob scripts, unchanged, through their Streaming tasks."""

import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from chrysaor.proxy.options import Options
from chrysaor.proxy.python_jobs import from_file
from chrysaor.task.runtime import FaultError
from chrysaor.ui.cli import main
from tests.hadoop.streaming_here import run
from tests.harness import prose

# mrjob imports the stand-ins for `pipes` and `distutils`, which say so.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:mrjob")

FREQUENCIES = """
    from mrjob.job import MRJob
    from mrjob.step import MRStep

    from helpers import words

    class Frequencies(MRJob):
        SORT_VALUES = True
        FILES = ["stop.txt"]

        def configure_args(self):
            super().configure_args()
            self.add_passthru_arg("--least", type=int, default=0)

        def load(self):
            self.stop = open("stop.txt").read().split()

        def split(self, _, line):
            self.increment_counter("text", "lines")
            yield from ((word, 1) for word in words(line) if word not in self.stop)

        def invert(self, word, counts):
            if (count := sum(counts)) >= self.options.least:
                yield count, word

        def gather(self, count, words):
            yield count, list(words)

        def steps(self):
            return [
                MRStep(mapper_init=self.load, mapper=self.split, reducer=self.invert),
                MRStep(reducer=self.gather, jobconf={"mapreduce.job.reduces": 2}),
            ]

    if __name__ == "__main__":
        Frequencies.run()
"""


def script(body, ending="Job.run()"):
    head = "from mrjob.job import MRJob\nfrom mrjob.step import *\nclass Job(MRJob):\n"
    Path("job.py").write_text(head + dedent(body).replace("\n", "\n    ") + f"\n{ending}\n")
    return "job.py"


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").write_text("a b\nb c\nskip b\n")


def test_two_steps_survive_a_liar_and_give_what_mrjob_itself_gives(cli):
    cli.write("in", prose(300))
    cli.write("job/helpers.py", "words = str.split")
    cli.write("job/stop.txt", "w1 w2")
    job = cli.write("job/frequencies.py", FREQUENCIES)
    drills = ("--inject", "lie:a:reduce-0")
    report = cli.run(job, "in", "--param", "least=5", "--split-size", "8kB", *drills).report
    inline = subprocess.run(
        [sys.executable, job, "--no-conf", "--least=5", "in"], capture_output=True, check=True
    )
    assert sorted(cli.lines()) == sorted(inline.stdout.decode().splitlines())
    assert len(cli.lines()) > 5
    assert list(cli.parts()) == ["part-00000", "part-00001"]
    assert report["counters"] == {"text:lines": 300}
    assert [dispute["task"] for dispute in report["disputes"]] == ["reduce-0"]
    assert 0 < report["executions"] - 2 * sum(report["tasks"].values()) <= 3


def test_filters_commands_combiners_and_file_options():
    Path("weights").write_text("10")
    job = script("""
        def configure_args(self):
            super().configure_args()
            self.add_file_arg("--weight")
        def split(self, _, line):
            yield from ((word, int(open(self.options.weight).read())) for word in line.split())
        def add(self, word, counts):
            yield word, sum(counts)
        def steps(self):
            return [
                MRStep(mapper_pre_filter="grep -v skip", mapper=self.split, combiner=self.add,
                       reducer=self.add),
                MRStep(mapper_cmd="tr a-z A-Z"),
            ]
    """)
    options = Options(params={"weight": "weights"})
    parts, _ = run(from_file(job, options), ["in"], options)
    assert parts == {"part-00000": b'"A"\t10\n"B"\t20\n"C"\t10\n'}


def test_an_exception_in_a_mapper_is_shown(cli):
    ran = cli.run(script("\ndef mapper(self, _, line): yield 1 / 0, 1"), "in", status=1)
    assert "map-0 failed with exit status 1 at the mapper" in ran.stderr
    assert "  | ZeroDivisionError: division by zero" in ran.stderr


def test_what_may_be_the_machines_fault_is_no_vote():
    job = script("\ndef mapper(self, _, line): raise MemoryError")
    with pytest.raises(ChildProcessError, match="MemoryError"):
        run(from_file(job, Options()), ["in"], Options())


MAPPER = "\ndef mapper(self, key, line): yield key, line"


def filtered(command):
    job = script(f"{MAPPER}\ndef mapper_pre_filter(self): return {command!r}")
    return run(from_file(job, Options()), ["in"], Options())[0]


def test_a_pre_filter_may_match_nothing():
    assert filtered("grep absent") == {"part-00000": b""}


@pytest.mark.parametrize(
    ("command", "error", "message"),
    [
        ("no-such-filter", ChildProcessError, "could not run"),
        ("head -1; kill -9 $$", ChildProcessError, "ended by a signal: Killed"),
        ("grep -f absent", FaultError, "the pre-filter failed: grep -f absent"),
    ],
)
def test_a_pre_filter_that_fails_fails_its_task(command, error, message):
    with pytest.raises(error, match=message):
        filtered(command)


@pytest.mark.parametrize(
    ("body", "ending", "words", "message"),
    [
        ("\ndef steps(self): return [JarStep('a.jar')]", "Job.run()", "", "step 1 is a jar step"),
        ("\ndef mapper_raw(self, path, uri): pass", "Job.run()", "", "mapper_raw"),
        (f"{MAPPER}\nHADOOP_OUTPUT_FORMAT = 'a.b.Mine'", "Job.run()", "", "a.b.Mine is not"),
        (MAPPER, "", "", "runs no job"),
        (MAPPER, "Job([]).make_runner()", "", "starts a runner itself"),
        (MAPPER, "Job.run()", "--param colour=red", "refused its options"),
        (MAPPER, "Job.run()", "--param setup=make", "option setup is not supported"),
        (MAPPER, "Job.run()", "--output-format csv", "--output-format does not apply"),
    ],
)
def test_it_is_refused_by_name(capsys, body, ending, words, message):
    assert main(["run", script(body, ending), "in", "-o", "out", *words.split()]) == 2
    assert message in capsys.readouterr().err
