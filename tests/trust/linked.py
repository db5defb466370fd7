"""Clouds behind links, each with a home, a store and a key that are its own."""

import json
import shlex

from chrysaor.home import private_folder
from chrysaor.signing import Signer
from tests.harness import COMMAND


def signer_of(cli, name):
    return Signer(private_folder(cli.folder / name / "keys") / "agent")


def cloud(cli, name, command=(*COMMAND, "agent"), **settings):
    """Its table in clouds.toml."""
    own = cli.folder / name
    settings = {
        "link": shlex.join(["env", f"CHRYSAOR_HOME={own}", *map(str, command)]),
        "key": signer_of(cli, name).public_key,
        "store": str(own / "store"),
        "scratch": str(own / "scratch"),
        "engine_options.workers": 1,
        "patience": 60,  # A busy machine must not cause backups.
    } | settings
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    return f"[clouds.{name}]\n{''.join(lines)}"


def write_clouds(cli, *tables):
    return cli.write("clouds.toml", "".join(tables or (cloud(cli, name) for name in "abc")))
