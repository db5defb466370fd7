import pytest

from chrysaor.ui.cli import main
from tests.harness import Ran


@pytest.fixture
def here(monkeypatch, capsys):
    """The command line in this process, in the folder and the home of a `Cli`."""

    def command(cli, *arguments, status=0):
        monkeypatch.chdir(cli.folder)
        monkeypatch.setenv("CHRYSAOR_HOME", str(cli.home))
        capsys.readouterr()
        ran = Ran(main(list(map(str, arguments))), *capsys.readouterr())
        assert status in (None, ran.status), ran.stderr
        return ran

    return command
