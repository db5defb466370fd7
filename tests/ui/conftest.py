import os
import shutil
from contextlib import closing

import pytest

from tests.harness import prose
from tests.ui.browser import Browser


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if not (program := shutil.which("chromium")):
        assert os.environ.get("CI") != "true", "CI must have Chromium"
        pytest.skip("Chromium is not installed")
    with closing(Browser(program, tmp_path_factory.mktemp("chromium"))) as browser:
        yield browser


class Gated:
    """A job whose reducer waits until the test lets it go on."""

    def __init__(self, cli):
        self._gate = cli.folder / "gate"
        job = f"""
            import os, time
            from chrysaor import Job

            def total(word, counts):
                while not os.path.exists("{self._gate}"):
                    time.sleep(0.05)
                yield word, sum(counts)

            job = Job(mapper=lambda line: [(word, 1) for word in line.split()], reducer=total)
        """
        self.arguments = (
            "run",
            cli.write("job.py", job),
            cli.write("in.txt", prose(50)),
            "-o",
            "out",
        )

    def open(self):
        self._gate.touch()


@pytest.fixture
def gated(cli):
    yield (job := Gated(cli))
    job.open()
