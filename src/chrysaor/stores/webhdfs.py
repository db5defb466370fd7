"""WebHDFS requests, over connections that are kept alive."""

import ssl
from collections import defaultdict
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import BinaryIO
from urllib.parse import quote, urlencode, urlsplit

import msgspec

from chrysaor.errors import UsageError
from chrysaor.sizes import MB
from chrysaor.stores.secrets import without_secrets

TIMEOUT_SECONDS = 60
_ERRORS: dict[str, type[OSError]] = {
    "FileNotFoundException": FileNotFoundError,
    "AccessControlException": PermissionError,
    "SecurityException": PermissionError,
    "InvalidToken": PermissionError,
}


class _RemoteException(msgspec.Struct):
    exception: str
    message: str | None = None


class WebHdfs:
    def __init__(
        self, authority: str, *, tls: bool, login: dict[str, str], ca_file: str | None
    ) -> None:
        self._login = login
        self._idle: dict[str, list[HTTPConnection]] = defaultdict(list)
        try:
            self._tls = ssl.create_default_context(cafile=ca_file) if tls else None
            port = urlsplit(f"//{authority}").port
        except (OSError, ValueError) as error:
            raise UsageError(f"HDFS at {authority}: bad port or ca_file: {error}") from None
        self._name_node = authority if port else f"{authority}:{9871 if tls else 9870}"

    def call(
        self, method: str, op: str, path: str, upload: BinaryIO | None = None, **parameters: object
    ) -> bytes:
        """The body of a successful reply. Anything else is an OSError."""
        query = urlencode({"op": op, **self._login, **parameters}, quote_via=quote)
        try:
            reply, body = self._send(self._name_node, method, f"/webhdfs/v1{quote(path)}?{query}")
            if reply.status == HTTPStatus.TEMPORARY_REDIRECT:
                reply, body = self._ask_data_node(method, reply.getheader("Location", ""), upload)
            elif upload and reply.status < 300:
                raise OSError("the server named no DataNode to take the data")
            if reply.status not in (HTTPStatus.OK, HTTPStatus.CREATED):
                raise _refusal(reply, body)
        except (OSError, HTTPException, ValueError) as error:
            kind = type(error) if type(error) in _ERRORS.values() else OSError
            reason = without_secrets(str(error), [self._login.get("delegation", "")])
            raise kind(f"HDFS at {self._name_node}: {op} {path}: {reason}") from None
        return body

    def _ask_data_node(
        self, method: str, location: str, upload: BinaryIO | None
    ) -> tuple[HTTPResponse, bytes]:
        url = urlsplit(location)
        try:
            # Whatever scheme the redirect names, a store that uses TLS goes on using it.
            return self._send(url.netloc, method, f"{url.path}?{url.query}", upload)
        except (OSError, HTTPException) as error:
            raise OSError(f"DataNode {url.netloc}: {error}") from None

    def _send(
        self, server: str, method: str, target: str, upload: BinaryIO | None = None
    ) -> tuple[HTTPResponse, bytes]:
        # There may be no idle connection, or the server may have closed it meanwhile.
        with suppress(IndexError, ConnectionError, ssl.SSLEOFError):
            return self._exchange(self._idle[server].pop(), server, method, target, upload)
        if self._tls:
            fresh: HTTPConnection = HTTPSConnection(
                server, timeout=TIMEOUT_SECONDS, blocksize=MB, context=self._tls
            )
        else:
            fresh = HTTPConnection(server, timeout=TIMEOUT_SECONDS, blocksize=MB)
        return self._exchange(fresh, server, method, target, upload)

    def _exchange(
        self,
        connection: HTTPConnection,
        server: str,
        method: str,
        target: str,
        upload: BinaryIO | None,
    ) -> tuple[HTTPResponse, bytes]:
        # Clusters that guard against cross-site requests ask for this header.
        headers = {"X-XSRF-HEADER": "chrysaor"}
        if upload:
            headers["Content-Type"] = "application/octet-stream"
            headers["Content-Length"] = str(upload.seek(0, 2))
            upload.seek(0)
        try:
            connection.request(method, target, upload, headers)
            reply = connection.getresponse()
            body = reply.read()
        except BaseException:
            connection.close()
            raise
        if not reply.will_close:
            self._idle[server].append(connection)
        return reply, body

    def __del__(self) -> None:
        for connections in self._idle.values():
            for connection in connections:
                connection.close()


def _refusal(reply: HTTPResponse, body: bytes) -> OSError:
    with suppress(msgspec.DecodeError, KeyError):
        remote = msgspec.json.decode(body, type=dict[str, _RemoteException])["RemoteException"]
        summary = (remote.message or "").partition("\n")[0]
        return _ERRORS.get(remote.exception, OSError)(f"{remote.exception}: {summary}")
    if reply.status == HTTPStatus.UNAUTHORIZED:
        return PermissionError("the cluster asks for a login: set the option delegation_token")
    return OSError(f"HTTP status {reply.status}; is this the NameNode's HTTP port?")
