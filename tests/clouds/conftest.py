import pytest

import lab


@pytest.fixture
def clouds(cli):
    """Clouds a, b and c, which a test may `add` anew. The command line has their secrets.

    They are patient, so that a busy machine never calls the spare in.
    """
    with lab.Clouds(patience=60) as clouds:
        clouds.env = cli.env
        for name in "abc":
            clouds.add(name)
        yield clouds
        for name in clouds.tables:
            clouds.kill(name)
