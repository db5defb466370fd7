"""Which of Hadoop's properties stay on the user's side, since any cloud may be an attacker."""

import re

_OWN_STORAGE = ("fs.", "hadoop.security.", "mapreduce.outputcommitter.factory.")
_SECRET = re.compile(
    r"secret|credential|pass(word|wd|phrase)|(\bpass|token|(access|account|api|private).?key)$",
    re.IGNORECASE,
)


def reaches_storage(name: str) -> bool:
    """Such a property leads to the user's own storage, and may hold its keys."""
    return name.startswith(_OWN_STORAGE) and name != "fs.defaultFS"


def looks_secret(name: str) -> bool:
    return bool(_SECRET.search(name))
