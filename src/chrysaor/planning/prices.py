"""What a cloud charges, and what a run uses of it. All money is in the user's one currency."""

from collections.abc import Iterable
from typing import Annotated, Self

from msgspec import Meta, Struct

from chrysaor.sizes import GB

type Price = Annotated[float, Meta(ge=0, le=1e9)]

HOUR = 3600
_MONTH = 730 * HOUR


class Usage(Struct):
    slot_seconds: float = 0
    bytes_in: float = 0
    bytes_out: float = 0
    bytes_stored: float = 0


class Cost(Struct, frozen=True):
    compute: float
    transfer_in: float
    transfer_out: float
    storage: float
    total: float

    @classmethod
    def of(cls, compute: float, transfer_in: float, transfer_out: float, storage: float) -> Self:
        parts = compute, transfer_in, transfer_out, storage
        return cls(*parts, total=sum(parts))


class Prices(Struct, frozen=True, forbid_unknown_fields=True):
    """The `prices` of a cloud in clouds.toml. What they do not name is free."""

    slot_hour: Price = 0
    gb_in: Price = 0
    gb_out: Price = 0
    gb_month: Price = 0

    def charge(self, usage: Usage, seconds: float) -> Cost:
        """For a run that lasts so long."""
        return Cost.of(
            self.slot_hour * usage.slot_seconds / HOUR,
            self.gb_in * usage.bytes_in / GB,
            self.gb_out * usage.bytes_out / GB,
            self.gb_month * usage.bytes_stored / GB * seconds / _MONTH,
        )


def total_cost(costs: Iterable[Cost | None]) -> Cost | None:
    """None if any is unknown, since a part of the bill would pass for all of it."""
    costs = list(costs)
    known = [cost for cost in costs if cost]
    if not known or len(known) < len(costs):
        return None
    return Cost.of(
        sum(cost.compute for cost in known),
        sum(cost.transfer_in for cost in known),
        sum(cost.transfer_out for cost in known),
        sum(cost.storage for cost in known),
    )
