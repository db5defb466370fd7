"""The package installs from a wheel and from a git URL, and then needs no checkout."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_what_is_installed_from_a_git_url_is_whole_and_runs(tmp_path, cli):
    """pip builds a wheel on the way. The libraries are this environment's, as tests are offline."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    git += [f"--git-dir={tmp_path / 'repo.git'}", f"--work-tree={ROOT}"]
    for step in (["init"], ["add", "src", "pyproject.toml", "README.md"], ["commit", "-m", "All"]):
        subprocess.run([*git, *step], cwd=ROOT, check=True, capture_output=True)
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-compile"]
    source = f"git+file://{tmp_path / 'repo.git'}"
    subprocess.run([*pip, "--no-build-isolation", f"--target={site}", source], check=True)

    def files(folder):
        return {p.relative_to(folder) for p in folder.rglob("*.*") if "__pycache__" not in p.parts}

    assert files(site / "chrysaor") == files(ROOT / "src/chrysaor")
    cli.write("where.py", "import chrysaor\njob = chrysaor.Job(lambda _: [(chrysaor.__file__, 1)])")
    command = [site / "bin/chrysaor", "run", "where.py", cli.write("in.txt", "one\n"), "-o", "out"]
    env = os.environ | cli.env | {"PYTHONPATH": str(site)}
    subprocess.run(command, cwd=cli.folder, env=env, check=True)
    assert cli.lines() == [f"{site}/chrysaor/__init__.py\t1"]
