"""Copies on their way: queued per route, sent in batches, a few at a time."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from chrysaor.protocol.events import CancelCopy, CloudTraits, Command, Copy
from chrysaor.protocol.holdings import Parcel

# The limit is per route, so a cloud that stalls its copies cannot hold up those between others.
COPIES_PER_ROUTE = 4
OUTPUTS_PER_COPY = 64  # Between clouds. Deliveries go one by one, so each is of use at once.
SECONDS_PER_OUTPUT = 0.002  # Besides its bytes.
SLACK = 4  # How many times longer than expected a copy may take, on top of the patience.


@dataclass(slots=True)
class _Flight:
    route: _Route
    parcels: dict[Parcel, None]  # Those that are still wanted.
    since: float


@dataclass(slots=True)
class _Route:
    source: str
    target: str | None
    queue: OrderedDict[Parcel, None] = field(default_factory=OrderedDict)
    flights: dict[int, _Flight] = field(default_factory=dict)
    clear_at: float = 0  # When all that it was given should have arrived.


class Courier:
    def __init__(self, clouds: Sequence[CloudTraits]) -> None:
        self._traits = {cloud.name: cloud for cloud in clouds}
        self._routes: dict[tuple[str, str | None], _Route] = {}  # Those with work.
        self._flights: dict[int, _Flight] = {}
        self._cancelling: list[int] = []
        self._next_id = 0

    def seconds_for(self, size: float, source: str, target: str | None) -> float:
        ends = self._traits[source], self._traits[target or source]
        return size / min(end.bytes_per_second for end in ends)

    def backlog(self, source: str, target: str | None) -> int:
        route = self._routes.get((source, target))
        return len(route.queue) + len(route.flights) if route else 0

    def send(self, parcel: Parcel, source: str, size: float, now: float) -> float:
        """Queue a parcel, and return the time after which it counts as slow."""
        target = parcel.place
        route = self._routes.get((source, target))
        if route is None:
            route = self._routes[source, target] = _Route(source, target)
        route.queue[parcel] = None
        seconds = SECONDS_PER_OUTPUT + self.seconds_for(size, source, target)
        route.clear_at = max(route.clear_at, now) + seconds * SLACK
        ends = self._traits[source], self._traits[target or source]
        return route.clear_at + max(end.patience_seconds for end in ends)

    def recall(self, parcel: Parcel, source: str) -> None:
        """The parcel is no longer wanted from there. A copy left with nothing is cancelled."""
        if route := self._routes.get((source, parcel.place)):
            route.queue.pop(parcel, None)
            for id, flight in list(route.flights.items()):
                flight.parcels.pop(parcel, None)
                if not flight.parcels:
                    self._cancel(id)

    def land(self, copy: int) -> tuple[str, list[Parcel]] | None:
        """The source and parcels of a copy that has ended. None if it was cancelled."""
        flight = self._flights.pop(copy, None)
        if flight is None:
            return None
        del flight.route.flights[copy]
        return flight.route.source, list(flight.parcels)

    def parcels_from(self, source: str) -> list[Parcel]:
        routes = [route for route in self._routes.values() if route.source == source]
        return [parcel for route in routes for parcel in self._parcels(route)]

    def stuck_since(self, moment: float) -> list[tuple[str, Parcel]]:
        """Everything on the routes that have had one copy in flight since that moment."""
        return [
            (route.source, parcel)
            for route in self._routes.values()
            if any(flight.since <= moment for flight in route.flights.values())
            for parcel in self._parcels(route)
        ]

    def cancel_all(self) -> None:
        for id in list(self._flights):
            self._cancel(id)
        self._routes.clear()

    def flush(self, now: float, commands: list[Command]) -> None:
        while self._cancelling:
            commands.append(CancelCopy(self._cancelling.pop()))
        for key, route in list(self._routes.items()):
            while route.queue and len(route.flights) < COPIES_PER_ROUTE:
                commands.append(self._launch(route, now))
            if not route.flights:
                del self._routes[key]

    def _launch(self, route: _Route, now: float) -> Copy:
        limit = 1 if route.target is None else OUTPUTS_PER_COPY
        segment = next(iter(route.queue)).segment
        parcels: dict[Parcel, None] = {}
        while route.queue and len(parcels) < limit and next(iter(route.queue)).segment == segment:
            parcels[route.queue.popitem(last=False)[0]] = None
        id = self._next_id
        self._next_id += 1
        self._flights[id] = route.flights[id] = _Flight(route, parcels, now)
        return Copy(id, route.source, route.target, [parcel.output for parcel in parcels], segment)

    def _cancel(self, id: int) -> None:
        del self._flights.pop(id).route.flights[id]
        self._cancelling.append(id)

    @staticmethod
    def _parcels(route: _Route) -> list[Parcel]:
        return [*(p for flight in route.flights.values() for p in flight.parcels), *route.queue]
