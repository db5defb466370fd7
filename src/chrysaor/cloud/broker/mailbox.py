"""An address on the broker that outlasts connections. Letters may be lost on the way.

Each connection has a queue of its own, which the broker deletes with it. So nothing is written to
the broker's disk, and a process that dies leaves nothing behind.
"""

import asyncio
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Self

import msgspec
from pika.adapters.asyncio_connection import AsyncioConnection
from pika.exceptions import AMQPError, ProbableAccessDeniedError, ProbableAuthenticationError

from chrysaor.cloud.broker.address import describe, parse
from chrysaor.cloud.broker.stream import PACKET_SIZE, WINDOW, Packet
from chrysaor.errors import UsageError

EXCHANGE = "amq.direct"
_ENVELOPE_SIZE = 1024
_BACKLOG = 4 * WINDOW  # Past this many bytes that wait, here or in a queue, letters are dropped.
_QUEUE_LIMITS = {"x-max-length-bytes": _BACKLOG, "x-max-length": _BACKLOG // _ENVELOPE_SIZE}
_PREFETCH = 128
_REDIAL_SECONDS = 0.5


class Letter(msgspec.Struct, frozen=True):
    sender: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
    packet: Packet | None = None


class Mailbox:
    """Entering it fails if the broker cannot be used. After that, it reconnects for ever."""

    def __init__(self, url: str, address: str, deliver: Callable[[Letter], None]) -> None:
        self._parameters = parse(url)
        self._parameters.max_inbound_message_body_size = PACKET_SIZE + _ENVELOPE_SIZE
        self._address, self._deliver = address, deliver
        self._decoder = msgspec.msgpack.Decoder(Letter)
        self._channel: Any = None
        self._wanted = False
        self.place = describe(self._parameters)
        self.returned = 0  # How many letters came back because nobody had their address.

    async def __aenter__(self) -> Self:
        self._ready, self._closed = asyncio.Event(), asyncio.Event()
        self._failure: BaseException | None = None
        self._connect()
        await self._ready.wait()
        if self._failure:
            raise UsageError(f"RabbitMQ, {self.place}: {_explain(self._failure)}")
        return self

    async def __aexit__(self, *_: object) -> None:
        self._wanted = False
        if self._connection.is_open:
            self._connection.close()  # This first sends what waits.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closed.wait(), 2)
        elif not self._connection.is_closed:
            self._hang_up()

    @property
    def connected(self) -> bool:
        return bool(self._channel and self._channel.is_open)

    def send(self, address: str, packet: Packet | None = None) -> None:
        if self.connected and self._backlog < _BACKLOG:
            body = msgspec.msgpack.encode(Letter(self._address, packet))
            self._channel.basic_publish(EXCHANGE, address, body, mandatory=packet is None)
            self._unconfirmed.append(len(body) + _ENVELOPE_SIZE)
            self._backlog += self._unconfirmed[-1]

    def _connect(self) -> None:
        self._connection = AsyncioConnection(
            self._parameters,
            on_open_callback=self._opened,
            on_open_error_callback=self._lost,
            on_close_callback=self._lost,
            custom_ioloop=asyncio.get_running_loop(),
        )

    def _opened(self, connection: Any) -> None:
        connection.channel(on_open_callback=self._set_up)

    def _set_up(self, channel: Any) -> None:
        channel.add_on_close_callback(self._hang_up)
        channel.add_on_cancel_callback(self._hang_up)
        channel.add_on_return_callback(self._came_back)
        channel.confirm_delivery(self._confirmed)
        channel.basic_qos(prefetch_count=_PREFETCH)
        # An empty name asks for a fresh queue, and then stands for that queue on this channel.
        channel.queue_declare("", exclusive=True, arguments=_QUEUE_LIMITS, callback=_ignore)
        channel.queue_bind("", EXCHANGE, self._address, callback=_ignore)
        channel.basic_consume("", self._arrived, callback=lambda _: self._use(channel))

    def _use(self, channel: Any) -> None:
        self._channel = channel
        self._unconfirmed: deque[int] = deque()
        self._backlog = self._confirmed_up_to = 0
        if not self._ready.is_set():
            self._wanted = True
            self._ready.set()

    def _arrived(self, channel: Any, delivery: Any, _: object, body: bytes) -> None:
        channel.basic_ack(delivery.delivery_tag)
        try:
            letter = self._decoder.decode(body)
        except ValueError, RecursionError:
            return
        self._deliver(letter)

    def _confirmed(self, confirmation: Any) -> None:
        while self._unconfirmed and self._confirmed_up_to < confirmation.method.delivery_tag:
            self._backlog -= self._unconfirmed.popleft()
            self._confirmed_up_to += 1

    def _came_back(self, *_: object) -> None:
        self.returned += 1

    def _hang_up(self, _: object = None, reason: BaseException | None = None) -> None:
        self._failure = reason
        with suppress(AMQPError):  # It may be closing already.
            self._connection.close()

    def _lost(self, _: object, reason: BaseException) -> None:
        if self._wanted:
            asyncio.get_running_loop().call_later(_REDIAL_SECONDS, self._redial)
        else:
            self._failure = self._failure or reason
            self._ready.set()
            self._closed.set()

    def _redial(self) -> None:
        if self._wanted:
            self._connect()


def _ignore(_: object) -> None:
    """pika waits for the broker's reply only if it is given a callback."""


def _explain(failure: BaseException) -> str:
    # pika wraps the cause in an error for each layer of its connection workflow.
    while isinstance(inner := _wrapped(failure), BaseException):
        failure = inner
    match failure:
        case ssl.SSLCertVerificationError():
            return (
                f"its certificate is not trusted ({failure.verify_message}); for a private"
                " authority, add ?cacertfile=FILE to the URL"
            )
        case ProbableAuthenticationError():
            return "the user name or the password is wrong"
        case ProbableAccessDeniedError():
            return "there is no such vhost, or this user may not enter it"
        case OSError():
            return f"cannot connect: {failure}"
        case _:
            return repr(failure)


def _wrapped(error: BaseException) -> object:
    causes = getattr(error, "exceptions", None) or error.args or [None]
    return getattr(error, "exception", causes[-1])
