"""Real jars through the command line, compared with what the lab's Hadoop makes of them."""

import json
import random
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from chrysaor.audit.verdict import Expectations, verify
from chrysaor.errors import InputError, VerificationError
from chrysaor.hadoop.jar import splits
from chrysaor.hadoop.jar.driver import run_jar
from chrysaor.proxy.options import Options
from lab.clouds import Clouds
from tests.harness import prose

JOBS = Path(__file__).with_name("jar_jobs")


@pytest.fixture(scope="session")
def shims(tmp_path_factory):
    return tmp_path_factory.mktemp("shims")


@pytest.fixture(scope="session")
def own_jar(hadoop_client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    javac = [f"{hadoop_client.env['JAVA_HOME']}/bin/javac", "-J-XX:TieredStopAtLevel=1"]
    options = ["-proc:none", "-cp", hadoop_client.run("classpath").stdout.decode().strip()]
    subprocess.run([*javac, *options, "-d", folder, *JOBS.glob("*.java")], check=True)
    return Path(shutil.make_archive(folder, "zip", folder)).rename(folder / "jobs.jar")


class Both:
    """Chrysaor and Hadoop, in the same folder."""

    def __init__(self, cli, hadoop, shims):
        self.cli, self.folder, self._hadoop = cli, cli.folder, hadoop
        self.examples = hadoop.examples_jar
        cli.env |= hadoop.env
        (cli.home / "shims").symlink_to(shims)

    def chrysaor(self, *arguments, **options):
        return self.cli("jar", *arguments, **options)

    def hadoop(self, *arguments):
        return self._hadoop.run("jar", *arguments, cwd=self.folder)

    def files(self, out):
        top = self.folder / out
        assert (top / "_SUCCESS").exists()
        paths = (path for path in top.rglob("[!_.]*") if path.is_file())
        return {str(path.relative_to(top)): path.read_bytes() for path in paths}

    def same(self, *command, options=()):
        """Runs a command that lacks only its output in both, and compares every file."""
        self.hadoop(*command, "theirs")
        ran = self.chrysaor("--json", *options, *command, "ours")
        assert self.files("ours") == self.files("theirs")
        assert all(self.files("ours").values())
        return ran


@pytest.fixture
def both(cli, hadoop_client, shims):
    return Both(cli, hadoop_client, shims)


def hadoops_counter(ran, label):
    return int(re.findall(rf"{label}=(\d+)", ran.stderr.decode())[-1])


def test_wordcount_survives_a_liar_by_repeating_only_the_disputed_tasks(both):
    for number in range(2):
        both.cli.write(f"in/{number}.txt", prose(500, number) + "a a\0 abcdefg abcdefgh abcdefghi")
    theirs = both.hadoop(both.examples, "wordcount", "in", "theirs")
    drills = ["--inject", "lie:a:map-1", "--inject", "swap:a:reduce-0", "--repeats", 0]
    report = both.chrysaor(
        both.examples, "wordcount", "in", "ours", "--json", "--split-size", 1, *drills
    ).report

    assert both.files("ours") == both.files("theirs")
    assert report["tasks"] == {"map": 2, "reduce": 1}
    assert report["clouds"]["a"]["outvoted_on"] == ["map-1"]
    assert report["clouds"]["c"]["executions"] == 1
    assert report["executions"] <= 2 * 3 + 2  # The spare's map, and a reduce that began too early.
    for label in ("Map output bytes", "Combine output records", "Reduce input groups"):
        assert report["counters"][label.upper().replace(" ", "_")] == hadoops_counter(theirs, label)

    out = both.folder / "ours"
    verify(str(out), Expectations())
    (out / "part-r-00001").write_text("extra\t1\n")
    with pytest.raises(VerificationError, match="part-r-00001 is not in the receipt"):
        verify(str(out), Expectations())
    (out / "part-r-00001").replace(out / "part-r-00000")
    with pytest.raises(VerificationError, match="part-r-00000 has changed"):
        verify(str(out), Expectations())


def test_grep_chains_two_jobs_through_a_sequence_file(both):
    both.cli.write("in/text", prose(300))
    both.hadoop(both.examples, "grep", "in", "theirs", r"w\d+")
    ran = both.chrysaor("--json", both.examples, "grep", "in", "ours", r"w\d+")

    assert both.files("ours") == both.files("theirs")  # Many counts tie, and in the same order.
    reports = [json.loads(line) for line in ran.stdout.splitlines()]
    assert [(r["job"], r["executions"]) for r in reports] == [("grep-search", 4), ("grep-sort", 4)]
    assert not list(both.folder.glob("grep-temp-*"))


def test_secondarysort(both):
    draw = random.Random(0).randint
    for name in "xy":
        both.cli.write(
            f"in/{name}", "".join(f"{draw(-9, 9)} {draw(-99, 99)}\n" for _ in range(999))
        )
    both.same(both.examples, "secondarysort", "in")


def test_sort_reads_and_writes_sequence_files_across_splits_and_spills(both):
    sizes = [f"-Dmapreduce.randomwriter.{name}=3000000" for name in ("totalbytes", "bytespermap")]
    both.hadoop(both.examples, "randomwriter", *sizes, "in")
    small = [
        "-Dmapreduce.input.fileinputformat.split.maxsize=2000000",
        "-Dmapreduce.task.io.sort.mb=1",
    ]
    command = [both.examples, "sort", *small, "-r", 1, "in"]
    both.hadoop(*command, "theirs")
    assert both.chrysaor("--json", *command, "ours").report["executions"] == 4

    ours, theirs = (both.files(out)["part-r-00000"] for out in ("ours", "theirs"))
    header = ours.rindex(b"BytesWritable", 0, 100) + len(b"BytesWritable") + 6
    marker = slice(header, header + 16)
    assert ours.count(ours[marker]) > 10
    assert ours == theirs.replace(theirs[marker], ours[marker])


def test_teragen_and_terasort_pass_teravalidate(both):
    both.chrysaor(both.examples, "teragen", "-Dmapreduce.job.maps=1", 20_000, "in")
    splits = "-Dmapreduce.input.fileinputformat.split.maxsize=700001"
    both.same(both.examples, "terasort", "-Dmapreduce.job.reduces=2", splits, "in")

    both.hadoop(both.examples, "teravalidate", "ours", "report")
    assert re.fullmatch(rb"checksum\t\w+\n", both.files("report")["part-r-00000"])
    assert sum(map(len, both.files("ours").values())) == 100 * 20_000
    verify(str(both.folder / "ours"), Expectations())


def test_an_old_api_job_with_its_own_types_cache_counters_and_side_files(both, own_jar):
    amounts = iter(random.Random(0).sample(range(1000), 60))
    for name, rejected in (("x", "spoilt\n"), ("y", "one too many\n" * 30)):
        orders = "".join(f"{who} {next(amounts)}\n" for who in ["ann", "bob", "cy"] * 10)
        both.cli.write(f"in/{name}", orders + rejected)
    both.cli.write("greeting", "Dear ")
    for archive, name, text in (("words.zip", "inner/title", "Dr"), ("lib.jar", "mark", ". ")):
        with zipfile.ZipFile(both.folder / archive, "w") as file:
            file.writestr(name, text)
    cache = ["-files", "greeting#hello", "-archives", "words.zip#words", "-libjars", "lib.jar"]
    ran = both.same(own_jar, "Orders", *cache, "in")

    files = both.files("ours")
    assert sorted(files) == ["part-00000", "part-00001", "rejected-m-00000", "rejected-m-00001"]
    assert files["part-00000"].startswith(b"Dear Dr. bob\t")
    assert "rejected 31\n" in ran.stderr  # As the driver read it.
    assert ran.report["counters"]["orders%3A all:rejected"] == 31


def test_failures_and_refusals_reach_the_driver_and_the_exit_status(both, own_jar, tmp_path):
    for name in "xy":
        both.cli.write(f"in/{name}", "line\n")
    conf = Path(shutil.copytree(both.cli.env["HADOOP_CONF_DIR"], tmp_path / "conf"))
    site = {"fs.s3a.secret.key": "hush", "db.password": "hush", "site.colour": "red${db.password}"}
    entry = "<property><name>{}</name><value>{}</value></property>"
    entries = "".join(entry.format(*each) for each in site.items())
    (conf / "yarn-site.xml").write_text(f"<configuration>{entries}</configuration>")
    trials = ["throws", "strays", "peeks", "database", "fine"]
    ran = both.chrysaor(
        own_jar, "Trials", "in", *trials, env={"HADOOP_CONF_DIR": str(conf)}, status=1
    )

    source = (JOBS / "Trials.java").read_text().splitlines()
    line = 1 + next(n for n, text in enumerate(source) if 'case "throws"' in text)
    headline = f"map-0 failed with java.lang.IllegalStateException at Trials.java:{line}"
    throws, strays, peeks, database, fine = ran.stdout.splitlines()
    assert throws == f"throws FAILED {headline}"
    assert f"chrysaor: {headline}" in ran.stderr
    assert "the job's own \\x1b[31m fault" in ran.stderr
    assert f"FAILED map-0 left {both.folder}/strays/_temporary/stray behind" in strays
    assert re.search(r"FAILED file:\S+/in/[xy].side is out of a task's sight", peeks)
    assert "DBOutputFormat does not write to an output folder" in database
    assert not any((both.folder / name).exists() for name in trials[:-1])

    assert fine.startswith("fine SUCCEEDED")
    files = both.files("fine")
    secrets = b"fs.s3a.secret.key\twithheld\ndb.password\twithheld\n"
    seen = b"maps\t1\n" + secrets + b"site.colour\tred${db.password}\ncalm\tlow\n"
    assert files["part-m-00000"] == files["part-m-00001"] == seen
    assert files["nested/rows-m-00001.avro"].startswith(b"Obj")
    verify(str(both.folder / "fine"), Expectations())


def test_a_task_sees_each_file_that_it_was_given_and_no_other(both, own_jar, tmp_path):
    for name in ("jan/x", "feb/x", "cached/shown", "cached/.env", "cached/.git/config"):
        both.cli.write(name, name)
    conf = Path(shutil.copytree(both.cli.env["HADOOP_CONF_DIR"], tmp_path / "conf"))
    top = f"file://{both.folder}"
    (conf / "core-site.xml").write_text(  # Which the embedded cloud has too.
        "<configuration>"
        + "".join(
            f'<property name="fs.viewfs.mounttable.{name}@acct.link./d" value="{top}/{name}"/>'
            for name in ("jan", "feb")
        )
        + '<property name="fs.defaultFS" value="viewfs://jan@acct/" final="true"/>'
        + "</configuration>"
    )
    trials = ["given", "hidden", "fresh", "bare", "context", "alike"]
    ran = both.chrysaor(
        *("--replication", "none", own_jar, "Sights", both.folder, *trials),
        env={"HADOOP_CONF_DIR": str(conf)},
        status=2,
    )

    assert both.files("given") == {
        "part-m-00000": b"jan/x\tjan/x jan/x [shown]\n",
        "part-m-00001": b"feb/x\tfeb/x jan/x [shown]\n",
    }
    unseen = re.findall(r"(?m)^(\w+) \S*/(\S+) is out of a task's sight", ran.stdout)
    assert unseen == [("hidden", ".env"), *((trial, "y") for trial in trials[2:5])]
    assert f"could not tell file:{both.folder}/jan/x from blind://b/" in ran.stderr


def test_a_reader_that_goes_far_from_its_split_is_stopped(both, own_jar, monkeypatch):
    both.cli.write("in", bytes(40 * 2**20))  # Hadoop's first split is 32 MiB.
    for name, value in both.cli.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(both.folder)
    monkeypatch.setattr(splits, "REACH", 0)
    options = Options(replication="none", split_size=1, quiet=True)
    with pytest.raises(InputError, match=r"/in, byte 31457280: the input format reads this far"):
        run_jar(own_jar, ["Trials", "in", "seeks"], options)


def test_a_cloud_on_yarn_with_the_users_input_cache_and_output_in_hdfs(cli, hadoop, shims):
    both, home = Both(cli, hadoop, shims), f"{hadoop.hdfs_url}/user/{hadoop.user}"
    hadoop.run("fs", "-put", "-", "jar-in", input=prose(200).encode())
    command = [both.examples, "wordcount", "-files", f"{home}/jar-in", "jar-in", "jar-out"]
    with Clouds() as clouds:
        clouds.add("a", engine=hadoop)
        ran = both.chrysaor("--json", "--clouds", clouds.path, "--replication", "none", *command)

    assert (ran.report["output"], ran.report["embedded"]) == (f"{home}/jar-out", False)
    hadoop.run("fs", "-get", "jar-out", cli.folder / "out")
    words = prose(200).split()
    assert sorted(cli.lines()) == sorted(f"{word}\t{words.count(word)}" for word in set(words))
    verify(str(cli.folder / "out"), Expectations())
