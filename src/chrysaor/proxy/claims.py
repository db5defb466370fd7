"""The proxy's note of each area that it has made, and of the clouds that may hold some of it.

Only a claimed area is ever removed, so proxies that share a cloud leave each other's work alone.
A run locks the claims on what it uses, and a claim lasts until its last cloud is cleared.
"""

import fcntl
import re
from collections.abc import Iterable
from pathlib import Path

from chrysaor.digests import digest_of
from chrysaor.errors import naming
from chrysaor.home import home
from chrysaor.locks import ALONE, SHARED, lock
from chrysaor.proxy.config import Cloud
from chrysaor.task.attempt import DATA_SETS, RUNS


def claimed_areas() -> list[str]:
    areas = (path.name.replace(".", "/") for path in home("claims").iterdir())
    return sorted(area for area in areas if re.fullmatch(rf"({RUNS}|{DATA_SETS})/\w+", area))


class Claim:
    def __init__(self, area: str, how: int = SHARED) -> None:
        self.area = area
        self._path: Path = home("claims") / area.replace("/", ".")
        self._lock = lock(self._path, how)

    def close(self) -> None:
        self._lock.close()

    def seize(self) -> bool:
        """Have it alone, unless another run uses the area."""
        try:
            fcntl.flock(self._lock, ALONE)
        except BlockingIOError:
            return False
        return True

    @property
    def names(self) -> set[str]:
        return {line.partition(" ")[0] for line in self._lines()}

    def covers(self, cloud: Cloud) -> bool:
        return _line(cloud) in self._lines()

    def extend(self, cloud: Cloud) -> None:
        if not self.covers(cloud):
            with naming(self._path), self._path.open("a") as file:
                file.write(_line(cloud))

    def strike(self, cleared: Iterable[Cloud]) -> set[str]:
        """Returns the names of the clouds that are left. It must be held alone."""
        if not (rest := self._lines() - set(map(_line, cleared))):
            self._path.unlink()
            return set()
        self._path.write_text("".join(sorted(rest)))
        return self.names

    def _lines(self) -> set[str]:
        return set(self._path.read_text().splitlines(keepends=True))


def _line(cloud: Cloud) -> str:
    """Another clouds.toml may give the same name to another cloud."""
    return f"{cloud.name} {digest_of(cloud.place)}\n"
