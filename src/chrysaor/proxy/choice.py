"""Describes a job and its eligible clouds to the cost model, which puts the clouds in order."""

__lazy_modules__ = ["chrysaor.planning.model", "chrysaor.planning.ranking"]

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from chrysaor.cloud.engines.local import workers_that_fit
from chrysaor.digests import Digest, digest_of
from chrysaor.errors import UsageError
from chrysaor.planning.model import Setting, Stage, Venue, Work
from chrysaor.planning.ranking import holders_first, rank
from chrysaor.proxy import history
from chrysaor.proxy.config import Cloud
from chrysaor.proxy.inputs import Inputs, LocalFiles
from chrysaor.proxy.options import Options
from chrysaor.proxy.phase import Phase
from chrysaor.proxy.steps import reducers_for, split_size_for
from chrysaor.proxy.workload import Workload
from chrysaor.sizes import GB, MB

# Rough figures, for what neither clouds.toml nor a sample has told.
ENGINE_DELAY_SECONDS = {"local": 0, "dask": 1, "spark": 3, "hadoop": 20}
_USUAL_BYTES_PER_SECOND = 20 * MB  # Of one task.
_USUAL_REPLICA_BYTES = GB
_USUAL_COMBINED_SHARE = 0.1


def slots_of(cloud: Cloud, options: Options) -> int:
    """A cloud that does not say is taken to be like this machine."""
    workers = cloud.config.engine_options.get("workers")
    stated = cloud.config.slots or (workers if type(workers) is int and workers > 0 else None)
    return stated or workers_that_fit(options.memory)


@dataclass(frozen=True)
class Chooser:
    clouds: Sequence[Cloud]
    workload: Workload
    inputs: Inputs
    files: LocalFiles
    stored: Sequence[Phase]
    options: Options

    def __post_init__(self) -> None:
        if self.options.prefer == "money" and not self._has_prices:
            raise UsageError("--prefer money needs clouds that have `prices` in clouds.toml")

    def in_order(self) -> list[Cloud]:
        """By the job's sample, if `chrysaor plan` has taken one, and otherwise by its size."""
        if self._keeps_order and not self.stored:
            return list(self.clouds)
        ranked = self.ranked(history.sampled_work(self.job) or self._usual_work())
        by_name = {cloud.name: cloud for cloud in self.clouds}
        return [by_name[venue.name] for venue in ranked]

    def ranked(self, work: Work) -> list[Venue]:
        venues = [self._venue(cloud) for cloud in self.clouds]
        if self._keeps_order:
            return holders_first(venues)
        return rank(work, venues, self.setting(), by_money=self.options.prefer == "money")

    @property
    def job(self) -> Digest:
        """All that a sample's findings depend on."""
        inputs, options = self.inputs, self.options
        where = [self.files.fingerprint, inputs.replicas, [phase.area for phase in self.stored]]
        return digest_of([self.workload.blob, where, options.reducers, options.split_size])

    def setting(self, *, delivers: bool = True) -> Setting:
        rules, is_whole = self.options.rules, self.options.replication == "job"
        return Setting(rules.f, rules.t, os.process_cpu_count() or 1, delivers, is_whole)

    @property
    def home(self) -> Venue | None:
        if self.inputs.replicas or self.stored:
            return None
        return Venue("home", workers_that_fit(self.options.memory), shares_cores=True)

    @property
    def _has_prices(self) -> bool:
        return any(cloud.config.prices for cloud in self.clouds)

    @property
    def _keeps_order(self) -> bool:
        if self.options.inject and not self.options.prefer:
            return True  # A drill must go the same way each time.
        return all(cloud.is_embedded for cloud in self.clouds) and not self._has_prices

    def _venue(self, cloud: Cloud) -> Venue:
        record, now = history.record_of(cloud), time.time()
        has_files = cloud.is_embedded or self.files.fingerprint in record.staged
        is_piped = cloud.config.link is None and cloud.config.bandwidth is None
        return Venue(
            cloud.name,
            slots_of(cloud, self.options),
            None if is_piped else cloud.traits.bytes_per_second,
            cloud.config.prices,
            shares_cores=cloud.is_embedded,
            lacks_files=0 if has_files else self.files.size,
            lacks_data_sets=self._stored_bytes(lacked_by=cloud.name),
            delay_seconds=ENGINE_DELAY_SECONDS[cloud.config.engine],
            silence_seconds=0 if cloud.config.link is None else cloud.silence_seconds,
            pace=1 if self._keeps_order else record.pace(now),
            risk=record.risk(now),
        )

    def _stored_bytes(self, lacked_by: str = "") -> int:
        results = (result for phase in self.stored for result in phase.results.values())
        return sum(each.manifest.output.size for each in results if lacked_by not in each.holders)

    def _usual_work(self) -> Work:
        size: float = self.files.size + self._stored_bytes()
        size += _USUAL_REPLICA_BYTES * len(self.inputs.replicas)
        stages = []

        def add(kind: str, tasks: int, share: float) -> float:
            seconds = size / tasks / _USUAL_BYTES_PER_SECOND
            stages.append(Stage(kind, tasks, seconds, seconds, size * share))
            return size * share

        for shape in self.workload.steps:
            maps = ceil(size / split_size_for(ceil(size), self.options)) or 1
            reducers = reducers_for(shape, ceil(size), self.options)
            size = add("map", maps, _USUAL_COMBINED_SHARE if shape.combines else 1)
            if shape.reduces:
                add("reduce", reducers, 1)
        return Work(tuple(stages), self.workload.blob.size)
