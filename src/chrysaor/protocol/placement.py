"""Which clouds are asked first. Suspicion steers placement, and never touches the quorum."""

from collections.abc import Collection, Sequence

from chrysaor.protocol.events import TaskId

# A cloud is charged once per task, so no single task makes it a suspect.
MISHAP = 1  # It was outvoted, failed an attempt or lost an output.
STALL = 2  # It was overtaken, which cost the job a wait.
SUSPECT_AT = 3


class Roster:
    def __init__(self, clouds: Sequence[str]) -> None:
        self.clouds = clouds
        self.down: set[str] = set()
        self.suspects: set[str] = set()
        self.live = list(clouds)  # Best first.
        self._strangers: Collection[str] = ()
        self._charges: dict[tuple[str, TaskId], int] = {}
        self._scores = dict.fromkeys(clouds, 0)
        self._new_suspects: list[str] = []

    @property
    def trusted(self) -> list[str]:
        return [cloud for cloud in self.live if cloud not in self.suspects]

    def mark_down(self, cloud: str) -> None:
        self.down.add(cloud)
        self._rank()

    def mark_up(self, cloud: str) -> None:
        self.down.discard(cloud)
        self._rank()

    def mark_strangers(self, clouds: Collection[str]) -> None:
        """Ask these clouds later, as they lack most of what the current phase reads."""
        self._strangers = clouds
        self._rank()

    def charge(self, cloud: str, task: TaskId, weight: int) -> None:
        before = self._charges.get((cloud, task), 0)
        if weight <= before:
            return
        self._charges[cloud, task] = weight
        self._scores[cloud] += weight - before
        if self._scores[cloud] >= SUSPECT_AT:
            if cloud not in self.suspects:
                self.suspects.add(cloud)
                self._new_suspects.append(cloud)
            self._rank()

    def was_charged(self, cloud: str, task: TaskId) -> bool:
        return (cloud, task) in self._charges

    def take_new_suspect(self) -> str | None:
        return self._new_suspects.pop(0) if self._new_suspects else None

    def _rank(self) -> None:
        def rank(cloud: str) -> tuple[int, bool]:
            return self._scores[cloud] if cloud in self.suspects else 0, cloud in self._strangers

        # The sort is stable, so the user's order settles ties.
        self.live = sorted((cloud for cloud in self.clouds if cloud not in self.down), key=rank)
