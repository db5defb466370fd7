import pytest

import lab


@pytest.fixture
def clouds(cli):
    """Clouds a, b and c, which a test may `add` anew. The command line has their secrets.

    The slow link makes c the spare, and patience keeps a busy machine from calling it in.
    """
    with lab.Clouds(patience=60) as clouds:
        clouds.env = cli.env
        for name in "abc":
            clouds.add(name)
        clouds.set("c", bandwidth="10kB/s")
        yield clouds
        for name in clouds.tables:
            clouds.kill(name)
