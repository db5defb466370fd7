"""Puts clouds in order of preference. The first ones start, and the rest are the spares in turn."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from chrysaor.planning.model import Setting, Venue, Work, forecast


def rank(work: Work, venues: Sequence[Venue], setting: Setting, *, by_money: bool) -> list[Venue]:
    """A team is as slow as its slowest cloud and costs the sum, so each is judged by itself."""
    alone = replace(setting, f=0, t=0)

    def expected(venue: Venue) -> tuple[float, float]:
        found = forecast(work, [venue], alone)
        seconds = found.seconds * (1 + venue.risk)
        money = found.cost.total * (1 + venue.risk) if found.cost else inf
        return (money, seconds) if by_money else (seconds, money)

    return holders_first(sorted(venues, key=expected))  # The user's order settles ties.


def holders_first(venues: Sequence[Venue]) -> list[Venue]:
    """The protocol starts in the holders of a data set, wherever they are in the order."""
    most_lacking = max(venue.lacks_data_sets for venue in venues)
    return sorted(venues, key=lambda venue: 2 * venue.lacks_data_sets > most_lacking)
