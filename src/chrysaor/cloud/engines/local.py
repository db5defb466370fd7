"""Runs attempts as processes on the agent's own machine."""

import os
from math import ceil
from typing import Annotated

from msgspec import Meta, Struct

from chrysaor.cloud.engines import Report
from chrysaor.cloud.pool import Pool
from chrysaor.task.attempt import Site


def workers_that_fit(worker_memory: int, clouds_here: int = 1) -> int:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    cores = ceil((os.process_cpu_count() or 1) / clouds_here)
    return max(min(cores, memory // (worker_memory * clouds_here)), 1)


class LocalEngine(Pool):
    class Options(Struct, forbid_unknown_fields=True):
        workers: Annotated[int, Meta(ge=1)] | None = None

    def __init__(self, site: Site, options: Options, report: Report) -> None:
        super().__init__(site, options.workers or workers_that_fit(site.memory), report)
