"""What `chrysaor plan` finds: every choice of clouds, beside one cloud alone and staying home."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations, islice
from math import comb

from msgspec import Struct

from chrysaor.planning.model import Forecast, Setting, Venue, Work, forecast, forecast_loss

MOST_CHOICES = 35  # All the threes that seven clouds make.


class Choice(Struct, frozen=True):
    clouds: list[str]
    spares: list[str]  # In the order in which they would be called.
    no_fault: Forecast
    one_cloud_lost: Forecast | None  # None if the job would fail.


class Plan(Struct, frozen=True):
    tasks: dict[str, int]
    choices: list[Choice]  # The first is the one that a run makes.
    choices_left_out: int
    unreplicated: Forecast
    home: Forecast | None  # None if the input is not on the proxy's side.
    stay_home: bool


def make_plan(work: Work, ranked: Sequence[Venue], setting: Setting, home: Venue | None) -> Plan:
    size = min(setting.starters, len(ranked))
    teams = islice(combinations(ranked, size), MOST_CHOICES)
    choices = [_choice(work, team, ranked, setting) for team in teams]
    alone = replace(setting, f=0, t=0)
    at_home = forecast(work, [home], alone) if home else None
    leaves_home = not all(venue.shares_cores for venue in ranked[:size])
    moving_seconds = choices[0].no_fault.transfer_seconds if leaves_home else 0
    return Plan(
        work.tasks,
        choices,
        comb(len(ranked), size) - len(choices),
        forecast(work, ranked[:1], alone),
        at_home,
        stay_home=at_home is not None and moving_seconds > at_home.seconds,
    )


def _choice(work: Work, team: Sequence[Venue], ranked: Sequence[Venue], setting: Setting) -> Choice:
    spares = [venue for venue in ranked if venue not in team]
    return Choice(
        [venue.name for venue in team],
        [venue.name for venue in spares],
        forecast(work, team, setting),
        forecast_loss(work, team, spares, setting),
    )
