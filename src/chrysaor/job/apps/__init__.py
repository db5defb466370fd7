"""The paper's three applications. Each is an ordinary job file that uses only the public API."""

from pathlib import Path

APPS = {
    name: Path(__file__).with_name(f"{name}.py") for name in ("wordcount", "webdatascan", "sort")
}
