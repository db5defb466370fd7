import os
from pathlib import Path

import pytest

from chrysaor import Job
from chrysaor.task.attempt import MIN_MEMORY
from chrysaor.task.spool import Spool
from chrysaor.task.values import unpack
from tests.harness import parts
from tests.jobs.generated import SHAPES, generate, listing

SEEDS = range(int(os.environ.get("CHRYSAOR_TEST_SEEDS", "4")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_output_equals_the_reference(write, request, shape, seed):
    if seed % 2:
        request.getfixturevalue("tiny_runs")
    case = generate(shape, seed)
    case.check(case.job.run_here(write("in", case.text), **case.options))


@pytest.mark.parametrize("shape", ["combiner", "sorted", "sum"])
def test_the_command_line_agrees_with_the_reference(cli, shape):
    for name in "jobs/generated.py", "task/specimens.py":
        cli.write(f"tests/{name}", (Path(__file__).parent.parent / name).read_bytes())
    cli.write(
        "job.py",
        f"""
        from chrysaor.task.values import pack
        from tests.jobs.generated import generate

        job = generate({shape!r}, "clouds").job.then(lambda *pair: [(pack(pair).hex(), None)])
        """,
    )
    case = generate(shape, "clouds")
    options = [f"--{name.replace('_', '-')}={value}" for name, value in case.options.items()]
    cli.run("job.py", cli.write("in", case.text), *options, "--output-format", "lines")
    case.check(unpack(bytes.fromhex(line)) for line in cli.lines())


def test_spilling_never_changes_a_byte(write, tiny_runs, monkeypatch):
    on_disk, put = set(), Spool.put

    def watched_put(spool, data):
        ticket = put(spool, data)
        on_disk.add(ticket is not data)
        return ticket

    monkeypatch.setattr(Spool, "put", watched_put)
    job = Job(lambda line: [(int(line) % 7, int(line) / 3)], reducer=listing, sort_values=True)
    write("in", "\n".join(map(str, range(1500, 0, -1))))
    digests = {}
    for memory, spills in ("1GB", False), (MIN_MEMORY, True):
        on_disk.clear()
        result = job.run_here("in", f"out-{spills}", memory=memory, reducers=2, split_size=2000)
        assert on_disk == {spills}
        digests[spills] = [path.read_bytes() for path in sorted(result.folder.glob("part-*"))]
    assert digests[True] == digests[False] != []
    assert parts(Path("out-True")) == parts(Path("out-False"))
