"""Counts a receipt's votes. A cloud is its key: a name in a receipt is only the proxy's word."""

import tomllib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from chrysaor.audit.opening import refuted
from chrysaor.digests import digest_of
from chrysaor.errors import UsageError
from chrysaor.protocol.events import Seat
from chrysaor.protocol.quorum import has_quorum
from chrysaor.proxy.receipt import Predicate
from chrysaor.signing import PublicKey

type Keys = Mapping[PublicKey, str]  # With the name of each one's cloud.


class _Cloud(Struct):
    key: PublicKey | None = None


class _Clouds(Struct):
    clouds: dict[str, _Cloud]


def read_keys(path: str) -> Keys:
    """Other settings are passed over, so nobody needs a cloud's secrets to check its votes."""
    try:
        document = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
        clouds = msgspec.convert(document, _Clouds).clouds
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    if not (keys := {cloud.key: name for name, cloud in clouds.items() if cloud.key}):
        raise UsageError(f'{path} pins no key; give each [clouds.NAME] its key = "..."')
    return keys


def count_votes(predicate: Predicate, trusted: Keys | None) -> Counter[tuple[str, PublicKey]]:
    """For how many tasks each cloud voted. Without `trusted` keys, any key passes for a cloud."""
    f, t, names = predicate.f, predicate.t, dict(trusted or {})
    tally: Counter[tuple[str, PublicKey]] = Counter()
    for voted in (voted for phase in predicate.phases for voted in phase.tasks):
        manifest, label = digest_of(voted.manifest), voted.task.label
        if trusted is None and not (voted.votes or f or t):
            continue  # It ran in the caller's own process.
        for vote in voted.votes:
            if not vote.is_for(manifest):
                raise refuted(f"a vote on {label} is not signed for its manifest")
            if trusted is None:
                names.setdefault(vote.key, vote.cloud)
        seats = [Seat(vote.key, vote.seat) for vote in voted.votes if vote.key in names]
        if not has_quorum(seats, f, t):
            among = "" if trusted is None else " among the keys that you gave"
            raise refuted(f"{label} has no quorum at f={f}, t={t}{among}")
        tally.update((names[key], key) for key in {seat.cloud for seat in seats})
    return tally
