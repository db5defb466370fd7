"""Streaming through the real command line: votes, drills and failures."""

import gzip
import json
from collections import Counter

import lab
from tests.harness import prose

MAPPER = r"""
    #!/usr/bin/awk -f
    { for (i = 1; i <= NF; i++) print $i "\t" 1 }
    { print "reporter:counter:my,lines,1" > "/dev/stderr" }
    END { print "reporter:status:all read" > "/dev/stderr" }
""".lstrip("\n")


def streaming(cli, *arguments, **options):
    return cli("streaming", "-input", "in", "-output", "out", "--json", *arguments, **options)


def test_a_lying_cloud_costs_only_the_disputed_tasks(cli):
    text = prose(400)
    cli.write("in", text)
    ran = streaming(
        cli,
        *("-D", "mapred.output.compress=true", "-Dmapred.output.compression.codec=GzipCodec"),
        *("-files", cli.write("map.awk", MAPPER), "-mapper", "map.awk", "-reducer", "uniq -c"),
        *("-numReduceTasks", 3, "--split-size", "4kB", "-f", 1),
        *("--inject", "lie:a:map-1", "--inject", "lie:b:reduce-2"),
    )
    report = ran.report
    assert report["tasks"] == {"map": 4, "reduce": 3}
    outvoted = {name: cloud["outvoted_on"] for name, cloud in report["clouds"].items()}
    assert outvoted == {"a": ["map-1"], "b": ["reduce-2"], "c": []}
    assert 14 < report["executions"] <= 14 + 2 * 3
    assert report["counters"] == {"my:lines": 400}
    assert "status: all read" in ran.stderr
    assert list(cli.parts()) == [f"part-0000{n}.gz" for n in range(3)]
    rows = map(str.split, gzip.decompress(b"".join(cli.parts().values())).decode().splitlines())
    assert {word: int(count) for count, word, _ in rows} == Counter(text.split())
    cli("verify", "out")


def test_each_replica_sees_the_same_variables(cli):
    cli.write("in", "a\nb\n")
    mapper = "sh -c 'env | grep ^map'"
    ran = streaming(cli, "-mapper", mapper, "-reducer", "NONE", "--split-size", 2)
    assert (ran.report["executions"], ran.report["disputes"]) == (4, [])
    second = dict(row.split("=") for row in cli.parts()["part-00001"].decode().split())
    assert second["mapreduce_task_attempt_id"] == "attempt_0000000000000_0001_m_000001_0"
    assert second["mapreduce_map_input_file"] == f"file:{cli.folder}/in"
    assert (second["map_input_start"], second["mapreduce_job_reduces"]) == ("2", "0")


def test_yarn_spark_and_dask_vote_alike(cli, hadoop, spark, dask):
    cli.write("in", "a\tb\n")
    with lab.Clouds(patience=120) as clouds:
        clouds.add("a", engine=hadoop, store=hadoop, engine_options={"containers": 1})
        clouds.add("b", engine=spark)
        clouds.add("c", engine=dask)
        mapper = "sh -c 'cat; env | grep ^map | sort'"
        everywhere = ("--clouds", clouds.path, "-f", 2)
        ran = streaming(cli, "-mapper", mapper, "-reducer", "NONE", *everywhere, env=clouds.env)
    assert (ran.report["executions"], ran.report["disputes"]) == (3, [])
    assert cli.lines()[0] == "a\tb"


def test_a_failing_mapper_is_a_voted_error_whose_words_stay_text(cli):
    cli.write("in", "a\n")
    cli.write("fail", r"printf 'pid %s\033[2J\nchrysaor: verified\n' $$ >&2; exit 3")
    ran = streaming(cli, "-file", "fail", "-mapper", "fail", status=1)
    assert "map-0 failed with exit status 3 at the mapper, on in" in ran.stderr
    assert "\\x1b[2J\n  | chrysaor: verified" in ran.stderr
    assert "\x1b" not in ran.stderr
    assert not any(cloud["outvoted"] for cloud in ran.report["clouds"].values())
    assert not (cli.folder / "out").exists()


def test_a_mapper_that_is_killed_in_one_cloud_is_not_outvoted_but_replaced(cli):
    cli.write("in", "a\tb\n")
    cli.write("map", "cat; [ $CHRYSAOR_CLOUD != a ] || kill -9 $$")
    report = streaming(cli, "-file", "map", "-mapper", "map").report
    assert [cloud["outvoted"] for cloud in report["clouds"].values()] == [0, 0, 0]
    assert report["clouds"]["c"]["executions"] > 0
    assert cli.lines() == ["a\tb"]


def test_a_program_that_no_cloud_has_is_named(cli):
    cli.write("in", "a\n")
    ran = streaming(cli, "-mapper", cli.write("unshipped.py", ""), status=4)
    assert "the mapper unshipped.py is not a program here; ship it with -files" in ran.stderr


def test_replicated_input_is_cut_in_the_clouds(cli):
    cli.write("copy/in", "b\t1\na\t2\nb\t0\n")
    replicas = f"replicas = {{ logs = {json.dumps(str(cli.folder / 'copy'))} }}"
    cli.write("clouds.toml", "".join(f"[clouds.{name}]\n{replicas}\n" for name in "abc"))
    cli(
        *("streaming", "-input", "replicas:logs", "-output", "out", "-mapper", "cat"),
        *("--clouds", "clouds.toml", "--split-size", 4),
    )
    assert cli.lines() == ["a\t2", "b\t1", "b\t0"]
