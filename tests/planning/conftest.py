import json
import shlex

import pytest

from tests.harness import COMMAND


@pytest.fixture
def linked(cli):
    """Writes a clouds.toml of real agents. All that a cloud is sent is kept in NAME.received."""

    def write(**settings):
        tables = []
        for name, lines in settings.items():
            folder = cli.folder / name
            agent = shlex.join(["env", f"CHRYSAOR_HOME={folder}.home", *COMMAND, "agent"])
            tap = f"exec {agent} < <(tee -a {shlex.quote(str(folder))}.received 2>&-)"
            link = json.dumps(shlex.join(["bash", "-c", tap]))
            tables.append(f'[clouds.{name}]\nlink = {link}\nstore = "{folder}"\n{lines}\n')
        return "--clouds", cli.write("clouds.toml", "".join(tables))

    return write


@pytest.fixture
def contacted(cli):
    return lambda: "".join(sorted(path.stem for path in cli.folder.glob("*.received")))
