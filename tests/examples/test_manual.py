"""The Python in the manual runs as it stands, and its own assertions hold."""

import re
import sys
from types import ModuleType

import pytest

from benchmark.examples.common import EXAMPLES


@pytest.mark.parametrize("page", ["jobs.md", "output.md"])
def test_the_snippets_run_in_order(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
    text = (EXAMPLES.parent / "docs" / page).read_text()
    snippets = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert snippets
    for snippet in snippets:
        exec(compile(snippet, snippet.splitlines()[-1], "exec"), vars(notebook))
