"""One end of a session: joins two file descriptors to a stream through the broker."""

import asyncio
import math
import os
import select
import time
from contextlib import suppress

from chrysaor.cloud.broker.mailbox import Letter, Mailbox
from chrysaor.cloud.broker.stream import PACKET_SIZE, Stream
from chrysaor.errors import NoQuorumError

TICK_SECONDS = 0.25
_LINGER_SECONDS = 5  # How long the last bytes get, once the process at this end has finished.


class Tunnel:
    def __init__(self, url: str, peer: str | None = None) -> None:
        """Without a `peer`, the first that writes becomes it, and others are ignored."""
        self.mailbox = Mailbox(url, os.urandom(16).hex(), self._take)
        self.answered = asyncio.Event()
        self._peer = peer
        self._stream = Stream()
        self._stirred = asyncio.Event()
        self._heard, self._leave_at = time.monotonic(), math.inf

    async def relay(self, source: int, sink: int, patience: float) -> None:
        """Returns when either end's stream has ended. An error if the peer falls silent."""
        loop, stream, next_tick = asyncio.get_running_loop(), self._stream, 0.0
        os.set_blocking(source, False)
        os.set_blocking(sink, False)
        try:
            while not stream.finished and (now := time.monotonic()) < self._leave_at:
                if now > self._heard + patience:
                    who = "the other end" if self.mailbox.connected else "the broker"
                    raise NoQuorumError(
                        f"RabbitMQ, {self.mailbox.place}: {who} was silent for {patience:g} s"
                    )
                if now >= next_tick:
                    next_tick = now + TICK_SECONDS
                    stream.tick()
                    if _hung_up(sink):  # With the window full, nothing else would show it.
                        self._linger()
                self._read(source)
                self._write(sink)
                self._flush()
                if stream.room:
                    loop.add_reader(source, self._stirred.set)
                if stream.incoming:
                    loop.add_writer(sink, self._stirred.set)
                timer = loop.call_later(
                    0 if stream.finished else next_tick - now, self._stirred.set
                )
                await self._stirred.wait()
                self._stirred.clear()
                timer.cancel()
                loop.remove_reader(source)
                loop.remove_writer(sink)
        finally:
            loop.remove_reader(source)
            loop.remove_writer(sink)
            stream.end()
            self._flush()

    def _take(self, letter: Letter) -> None:
        self._peer = self._peer or letter.sender
        if letter.sender == self._peer and letter.packet:
            self._heard = time.monotonic()
            self._stream.receive(letter.packet)
            self.answered.set()
            self._stirred.set()

    def _read(self, source: int) -> None:
        with suppress(BlockingIOError):
            while self._stream.room:
                data = b""
                with suppress(ConnectionResetError):
                    data = os.read(source, min(self._stream.room, PACKET_SIZE))
                self._stream.write(data)
                if not data:
                    self._stream.end()
                    self._linger()

    def _write(self, sink: int) -> None:
        with suppress(BlockingIOError):
            while incoming := self._stream.incoming:
                try:
                    self._stream.consume(os.write(sink, incoming))
                except ConnectionError:
                    self._stream.consume(len(incoming))

    def _flush(self) -> None:
        assert self._peer is not None
        for packet in self._stream.packets():
            self.mailbox.send(self._peer, packet)

    def _linger(self) -> None:
        self._leave_at = min(self._leave_at, time.monotonic() + _LINGER_SECONDS)


def _hung_up(descriptor: int) -> bool:
    poll = select.poll()
    poll.register(descriptor, 0)
    return bool(poll.poll(0))
