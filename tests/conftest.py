import pytest

from lab.fixtures import *  # noqa: F403
from tests.harness import Cli


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test touches the state of the user who runs it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHRYSAOR_HOME", str(tmp_path_factory.mktemp("home")))
        yield


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)
