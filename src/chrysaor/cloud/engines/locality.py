"""Which hosts have an attempt's input on their own disks. Only HDFS can say."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache

from chrysaor.cloud.engines.seating import Hosts
from chrysaor.errors import UsageError
from chrysaor.stores import open_store
from chrysaor.stores.hdfs import Block, HdfsStore
from chrysaor.task.attempt import Attempt, Site


def near_input(
    site: Site, attempts: Sequence[Attempt], live_hosts: Callable[[], Hosts]
) -> dict[int, Hosts]:
    """The engine's hosts that hold the middle of each attempt's replicated input, by id."""
    live_hosts = cache(live_hosts)
    open_replica = cache(lambda address: open_store(address, site.store_options))

    @cache
    def blocks(replica: str, file: str) -> Sequence[Block]:
        store = open_replica(replica)
        return store.blocks(file) if isinstance(store, HdfsStore) else ()

    near = dict.fromkeys((attempt.id for attempt in attempts), frozenset[str]())
    with suppress(OSError, UsageError):  # The attempts will report it.
        for attempt in attempts:
            if attempt.input_root and (pieces := attempt.task.pieces):
                piece = pieces[len(pieces) // 2]
                start = max((extent.start for extent in piece.extents), default=0)
                for block in blocks(attempt.input_root, piece.file):
                    if block.offset <= start < block.offset + block.length:
                        near[attempt.id] = block.holders & live_hosts()
    return near
