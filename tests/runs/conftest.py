from collections import Counter

import pytest

from tests.harness import Cli, prose

TEXT = prose(400)
SHAPE = ("--split-size", len(TEXT.encode()) // 4, "--reducers", 2)


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """The report and the parts of a run without a fault, checked against a plain count."""
    cli = Cli(tmp_path_factory.mktemp("clean"))
    report = cli.run("wordcount", cli.write("in.txt", TEXT), *SHAPE).report
    counts = dict(line.split("\t") for line in cli.lines())
    assert counts == {word: str(count) for word, count in Counter(TEXT.split()).items()}
    return report, cli.parts()


@pytest.fixture
def wordcount(cli):
    cli.write("in.txt", TEXT)

    def run(*options, inject=(), **expected):
        drills = [argument for drill in inject for argument in ("--inject", drill)]
        return cli.run("wordcount", "in.txt", *SHAPE, *options, *drills, **expected)

    return run
