"""The manual's commands work. A `console` block is run; an `sh` block needs more than we have."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from chrysaor.ui.cli import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def named(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")], ids=named)
def test_the_commands_of_a_page_run_in_order(page, cli, request):
    script = "".join(blocks(page, "console"))
    for folder in ("examples", "simulation"):
        shutil.copytree(ROOT / folder, cli.folder / folder)
    for source in blocks(page, "python"):
        if name := re.match(r"# (\w+\.py)\n", source):
            cli.write(name[1], source)
    env = os.environ | cli.env
    if "$HADOOP_HOME" in script:
        env |= request.getfixturevalue("hadoop_client").env
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
    ran = subprocess.run(
        ["bash", "-exc", script], cwd=cli.folder, env=env, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr[-3000:]


@pytest.mark.parametrize("page", PAGES, ids=named)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_options_in_the_manual_exist(command, cli):
    """This is all that can be checked of the `sh` blocks."""
    shown = cli(command, "--help").stdout
    text = "".join(block for page in PAGES for block in blocks(page, "sh"))
    for line in re.findall(rf"\bchrysaor {command}\b.*", text):
        assert set(re.findall(r" (--[\w-]+)", line)) <= set(re.findall(r"--[\w-]+", shown)), line
    assert shown.startswith(f"usage: chrysaor {command}")
