"""Who waits for what, so that work is woken when it can go on and dropped when nobody needs it."""

from collections.abc import Hashable


class Waits[Node: Hashable]:
    # Dictionaries stand in for sets, as their order is the same in every run.

    def __init__(self) -> None:
        self._needs: dict[Node, dict[Node, None]] = {}
        self._waiters: dict[Node, dict[Node, None]] = {}

    def add(self, waiter: Node, need: Node) -> None:
        self._needs.setdefault(waiter, {})[need] = None
        self._waiters.setdefault(need, {})[waiter] = None

    def is_waiting(self, node: Node) -> bool:
        return node in self._needs

    def release(self, need: Node) -> list[Node]:
        """End all waiting for this need, and return those who waited."""
        waiters = list(self._waiters.pop(need, ()))
        for waiter in waiters:
            _unlink(self._needs, waiter, need)
        return waiters

    def withdraw(self, waiter: Node) -> list[Node]:
        """End this waiter's waiting, and return the needs that nobody waits for any more."""
        needs = self._needs.pop(waiter, ())
        return [need for need in needs if _unlink(self._waiters, need, waiter)]


def _unlink[Node](links: dict[Node, dict[Node, None]], start: Node, end: Node) -> bool:
    """Remove a link, and say whether it was the last from its start."""
    del links[start][end]
    if links[start]:
        return False
    del links[start]
    return True
