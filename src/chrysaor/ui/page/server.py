"""Serves a running job's page on loopback. It has one address, and that takes only GET."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, override

from chrysaor.proxy.report import Report
from chrysaor.ui.page.view import render

# A web site can have its own name resolve to loopback, and would then be let in by the browser.
_HOSTS = ("127.0.0.1", "localhost")
_LINGER_SECONDS = 2
_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, snapshot: Callable[[], Report]) -> None:
        super().__init__((_HOSTS[0], 0), _Handler)
        self.snapshot = snapshot
        self.path = f"/{secrets.token_urlsafe(16)}"  # Other users of this machine share loopback.
        self.last_view = -float("inf")
        self.has_shown_the_end = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    @override
    def handle(self) -> None:
        with suppress(ConnectionError):  # The viewer has gone.
            super().handle()

    def do_GET(self) -> None:
        # Any port will do, because a tunnel may have its own.
        if self.headers.get("Host", "").partition(":")[0].lower() not in _HOSTS:
            return self.send_error(HTTPStatus.FORBIDDEN)
        if not secrets.compare_digest(self.path.encode(), self.server.path.encode()):
            return self.send_error(HTTPStatus.NOT_FOUND)
        report, self.server.last_view = self.server.snapshot(), time.monotonic()
        has_ended, page = report.state != "running", render(report, live=True)
        self.send_response(HTTPStatus.OK)
        for name, value in (*_HEADERS.items(), ("Content-Length", str(len(page)))):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(page)
        if has_ended:
            self.server.has_shown_the_end.set()

    @override
    def log_message(self, format: str, *args: Any) -> None:
        pass


@contextmanager
def serving(snapshot: Callable[[], Report]) -> Iterator[str]:
    """Gives the page's address."""
    with _Server(snapshot) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{_HOSTS[0]}:{server.server_address[1]}{server.path}"
        finally:
            if time.monotonic() < server.last_view + _LINGER_SECONDS:  # Somebody is watching.
                server.has_shown_the_end.wait(_LINGER_SECONDS)
            server.shutdown()
