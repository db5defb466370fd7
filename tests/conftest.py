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


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Servers are slow to start, so one worker takes all the tests that need them."""
    for item in items:
        # A test may also ask for the server that one of its parameters names.
        parameters = item.callspec.id.split("-") if hasattr(item, "callspec") else []
        if {"dask", "hadoop", "rabbitmq", "s3", "spark"} & {*item.fixturenames, *parameters}:
            item.add_marker(pytest.mark.xdist_group("lab"))
