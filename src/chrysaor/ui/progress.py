"""Shows a run while it lasts: live on a terminal, as log lines elsewhere, and as a page."""

__lazy_modules__ = ["chrysaor.ui.page.server", "chrysaor.ui.page.view"]

import json
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from chrysaor.proxy.options import Options
from chrysaor.proxy.tracker import Tracker
from chrysaor.sizes import format_size
from chrysaor.ui.page.server import serving
from chrysaor.ui.page.view import render
from chrysaor.ui.streams import say
from chrysaor.ui.summary import summarize

_LOG_EVERY_SECONDS = 10
_LIVE_AFTER_SECONDS = 0.5  # A short job is not made to wait for Rich.


@contextmanager
def watching(tracker: Tracker, options: Options) -> Iterator[None]:
    with ExitStack() as stack:
        if options.report is not None:
            stack.callback(_write_page, tracker, Path(options.report))
        if options.serve:
            tracker.report.page = stack.enter_context(serving(tracker.snapshot))
            say(f"status page: {tracker.report.page}")
        stack.enter_context(_on_the_terminal(tracker, options))
        yield


def _write_page(tracker: Tracker, path: Path) -> None:
    try:
        path.write_bytes(render(tracker.report))
    except OSError as error:  # The exit status must still say what became of the job.
        say(f"the report was not written to {path}: {error.strerror}")


@contextmanager
def _on_the_terminal(tracker: Tracker, options: Options) -> Iterator[None]:
    is_over = threading.Event()
    show = _show_live if sys.stderr.isatty() else _show_log
    display = threading.Thread(target=show, args=(tracker, is_over), daemon=True)
    if not options.quiet:
        tracker.say = say
        display.start()
    error = None
    try:
        yield
    except BaseException as raised:
        error = raised
        raise
    finally:
        is_over.set()
        if display.is_alive():
            display.join()
        tracker.finished(error)
        if not error:
            tracker.say(summarize(tracker.report))
        if options.json:
            print(json.dumps(tracker.report.summary()), flush=True)


def _show_log(tracker: Tracker, is_over: threading.Event) -> None:
    while not is_over.wait(_LOG_EVERY_SECONDS):
        report = tracker.snapshot()
        parts = [f"{p.name} {p.verified:,}/{p.tasks:,}" for p in report.phases[-1:]]
        parts += [f"{n}: {c.running:,} running" for n, c in report.clouds.items() if c.running]
        parts += [f"{format_size(report.bytes_moved)} moved"]
        say(f"{report.seconds:.0f} s: {', '.join(parts)}")


def _show_live(tracker: Tracker, is_over: threading.Event) -> None:
    if not is_over.wait(_LIVE_AFTER_SECONDS):
        from chrysaor.ui.live import live_display

        with live_display(tracker.snapshot):
            is_over.wait()
