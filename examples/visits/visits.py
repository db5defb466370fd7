"""Cuts a web server's log into visits: one address's requests, until it pauses for half an hour."""

from datetime import UTC, datetime

import polars as pl

from chrysaor import Job, batch

PAUSE = 30 * 60


@batch
def requests(log):
    # 192.0.2.7 - - [05/Mar/2026:09:14:03 +0100] "GET /pricing HTTP/1.1" 200 5120 ...
    field = pl.col("line").str.splitn(" ", 8).struct
    time = (field[3] + field[4]).str.to_datetime("[%d/%b/%Y:%T%z]")
    return log.select(key=field[0], value=pl.struct(time.dt.epoch("s"), field[6]))


def visits(address, requests):
    """The requests stream by in order of time, so a crawler's millions need no memory."""
    began, entry = last, _ = next(requests)
    pages = 1
    for time, page in requests:
        if time - last > PAUSE:
            yield address, (datetime.fromtimestamp(began, UTC), last - began, pages, entry)
            began, entry, pages = time, page, 0
        last = time
        pages += 1
    yield address, (datetime.fromtimestamp(began, UTC), last - began, pages, entry)


job = Job(
    requests,
    reducer=visits,
    sort_values=True,
    output="jsonl",
    columns=["address", "began", "seconds", "pages", "entry"],
)
