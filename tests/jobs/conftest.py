import pytest

from chrysaor.task import pairs, sorter


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Makes a file in the test's own working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def tiny_runs(monkeypatch):
    """A few hundred pairs are then sorted in many runs, and merged in several passes."""
    monkeypatch.setattr(pairs, "RUN_WEIGHT", 1500)
    monkeypatch.setattr(pairs, "BLOCK_WEIGHT", 400)
    monkeypatch.setattr(sorter, "_FAN_IN", 3)
