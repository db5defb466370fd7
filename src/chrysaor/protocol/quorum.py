"""The quorum rule. It only counts, and knows nothing of scheduling."""

from collections.abc import Iterable, Sequence

from chrysaor.protocol.events import Seat


def has_quorum(seats: Iterable[Seat], f: int, t: int) -> bool:
    """Whether a manifest may be accepted when these seats have voted for it.

    Any t clouds may lie in all their seats, so the t clouds with the most seats are left out.
    The seats that remain must be more than accidents can explain. A seat counts once, however
    often it is listed.
    """
    per_cloud: dict[str, int] = {}
    for seat in set(seats):
        per_cloud[seat.cloud] = per_cloud.get(seat.cloud, 0) + 1
    remaining = sorted(per_cloud.values(), reverse=True)[t:]
    return sum(remaining) > max(f - t, 0)


def first_seats(clouds: Sequence[str], f: int, t: int) -> list[Seat]:
    """The fewest seats that make a quorum, dealt to the clouds in turn, if they are enough."""
    seats: list[Seat] = []
    while len(clouds) > t and not has_quorum(seats, f, t):
        number, turn = divmod(len(seats), len(clouds))
        seats.append(Seat(clouds[turn], number))
    return seats


def seats_per_cloud(f: int, t: int) -> int:
    """How many seats each of t+1 clouds needs for them to reach a quorum by themselves."""
    return max(f - t, 0) + 1
