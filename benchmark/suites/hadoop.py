"""Existing Hadoop jobs, verified, beside Hadoop itself. And Hadoop's YARN as an engine."""

import os
from collections.abc import Iterator
from dataclasses import replace

from benchmark.bench import CHRYSAOR, Bench, Table, beside, run, seconds, times
from benchmark.race import OUT, Timing, parts_of, same_bytes, same_lines
from lab import Hadoop
from lab.clouds import Clouds

_CORES = os.process_cpu_count() or 1
_REDUCERS = f"-Dmapreduce.job.reduces={_CORES}"
_EACH_WORD = "awk '{for (i = 1; i <= NF; i++) print $i \"\\t\" 1}'"
_TOTALS = "awk '{n[$1] += $2} END {for (w in n) print w \"\\t\" n[w]}'"


def _existing_jobs(bench: Bench) -> Iterator[tuple[str, dict[str, Timing]]]:
    hadoop, words, lines = bench.hadoop, bench.input("wordcount"), bench.input("sort")
    for name, (data, mapper, reducer) in {
        "word count in awk": (words, _EACH_WORD, _TOTALS),
        "`cat` and `cat`": (lines, "cat", "cat"),
    }.items():
        if bench.wants("streaming"):
            flags = (
                _REDUCERS,
                "-input",
                data,
                "-output",
                OUT,
                "-mapper",
                mapper,
                "-reducer",
                reducer,
            )
            commands = {
                "Chrysaor": [CHRYSAOR, "streaming", *flags],
                "Hadoop": [hadoop.command, "jar", hadoop.streaming_jar, *flags],
            }
            yield f"Streaming: {name}", bench.track.race(commands, same_lines)
    for name, data in {"wordcount": words, "terasort": lines}.items():
        if bench.wants("jar"):
            command = bench.hadoop_example(name, _REDUCERS, data, OUT)
            commands = {"Chrysaor": [CHRYSAOR, *command[1:]], "Hadoop": command}
            yield f"Jar: `{name}`", bench.track.race(commands, same_bytes)


def _on_yarn(bench: Bench) -> dict[str, Timing]:
    """One cluster gives both votes (t = 0), and each side brings its output home from HDFS."""
    memory = {f"mapreduce.{kind}.memory.mb": 2048 for kind in ("map", "reduce")}
    memory["yarn.nodemanager.resource.memory-mb"] = 2048 * _CORES + 1024
    with Hadoop(jvm_flags="", settings=memory) as hadoop, Clouds() as clouds:
        clouds.add("a", engine=hadoop, store=hadoop, engine_options={"containers": _CORES})
        clouds.replicate("words", *parts_of(bench.input("wordcount")))
        words = f"/user/{hadoop.user}/{clouds.folder.name}/a/store-words"
        plain = f"hadoop jar {hadoop.examples_jar} wordcount {words} $$ && hadoop fs -get $$ $0"
        commands = {
            "Chrysaor": run("wordcount", "replicas:words", "--clouds", clouds.path, "-t", 0),
            "Hadoop": ["sh", "-c", plain, OUT],
        }
        return replace(bench.track, env=hadoop.env | clouds.env).race(commands)


def _row(title: str, timings: dict[str, Timing]) -> tuple[str, ...]:
    ours, theirs = timings.values()
    return title, seconds(ours), beside(ours, theirs), times(ours.cpu_seconds / theirs.cpu_seconds)


def table(bench: Bench) -> Table:
    yield "Work", "Chrysaor", "Hadoop", "Chrysaor's CPU, to Hadoop's"
    for title, timings in _existing_jobs(bench):
        yield _row(title, timings)
    if bench.wants("yarn"):
        yield _row("`wordcount` on YARN and HDFS", _on_yarn(bench))
