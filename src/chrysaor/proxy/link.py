"""A command whose standard input and output carry messages to and from an untrusted agent."""

import asyncio
import os
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgspec

from chrysaor.cloud.frames import HEADER, frame
from chrysaor.cloud.messages import CHUNK_SIZE, MAX_REPLY_SIZE, Answer, Heartbeat, Order, Reply

_DECODER = msgspec.msgpack.Decoder(Reply)
_BUFFER_SIZE = 4 * 2**20
_STDERR_KEPT = 2000
# Padding would let heartbeats use up the proxy's time, and answers, which are kept, its memory.
_MAX_SIZES: dict[type, int] = {Heartbeat: 64, Answer: CHUNK_SIZE + 64}


class OutageError(Exception):
    """The cloud is out of reach, perhaps only for now."""


class UnfitError(OutageError):
    """The cloud broke the protocol or failed its handshake, and is left out of the run."""


class FarewellError(OutageError):
    """The agent was reached, and said why it cannot go on."""


class Link:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._loop = asyncio.get_running_loop()
        self._socket, theirs = socket.socketpair()
        with theirs:
            for end in (self._socket, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_SIZE)
            try:
                # In a session of its own it cannot reach the terminal, nor Ctrl-C reach it.
                self._process = subprocess.Popen(
                    command,
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=subprocess.PIPE,
                    env=environment,
                    start_new_session=True,
                )
            except OSError as error:
                self._socket.close()
                raise UnfitError(f"cannot run {command[0]}: {error.strerror}") from None
        self._socket.setblocking(False)
        self._outbox: asyncio.Queue[asyncio.Event] = asyncio.Queue()
        self._unsent: dict[asyncio.Event, bytearray] = {}
        self._writer = asyncio.create_task(self._write())
        self._stderr = b""
        assert self._process.stderr is not None
        self._stderr_pipe = self._process.stderr
        self._loop.add_reader(self._stderr_pipe, self._read_stderr)
        self.bytes_sent = self.bytes_received = 0

    def send(self, order: Order) -> asyncio.Event:
        """Queue the order. The event is set when it has left, or never will."""
        gone = asyncio.Event()
        if self._writer.done():
            gone.set()
        else:
            self._unsent[gone] = frame(order)
            self._outbox.put_nowait(gone)
        return gone

    def withdraw(self, gone: asyncio.Event) -> None:
        """Forget an order that has not begun to leave, since the agent may never read again."""
        self._unsent.pop(gone, None)

    async def receive(self) -> Reply:
        (size,) = HEADER.unpack(await self._read(HEADER.size))
        if size > MAX_REPLY_SIZE:
            raise UnfitError(
                "it sent something other than a message; nothing else may write to the agent's "
                "standard output, such as a login script"
            )
        try:
            reply: Reply = _DECODER.decode(await self._read(size))
        except ValueError, RecursionError:
            raise UnfitError("it sent a malformed message") from None
        if size > _MAX_SIZES.get(type(reply), size):
            raise UnfitError("it sent a padded message")
        return reply

    async def last_words(self) -> str:
        """The end of what the command wrote to its standard error."""
        await asyncio.sleep(0.05)
        return self._stderr.decode(errors="replace").strip()

    async def close(self, grace_seconds: float) -> None:
        """Let the agent see the end of its orders and tidy up, but not for ever."""
        self._writer.cancel()
        try:
            await asyncio.wait([self._writer])
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            deadline = self._loop.time() + grace_seconds
            while self._is_running() and self._loop.time() < deadline:
                await asyncio.sleep(0.002)
        finally:
            if self._is_running():
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._loop.remove_reader(self._stderr_pipe)
            self._stderr_pipe.close()
            self._socket.close()

    def _is_running(self) -> bool:
        return self._process.poll() is None

    async def _write(self) -> None:
        gone = asyncio.Event()
        try:
            while True:
                gone = await self._outbox.get()
                data = self._unsent.pop(gone, b"")
                await self._loop.sock_sendall(self._socket, data)
                self.bytes_sent += len(data)
                gone.set()
        except OSError:
            pass  # The reader finds out too, and knows more.
        finally:
            gone.set()
            while self._unsent:
                self._unsent.popitem()[0].set()

    async def _read(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            try:
                count = await self._loop.sock_recv_into(self._socket, rest)
            except OSError:
                count = 0
            if not count:
                raise OutageError("its link closed")
            self.bytes_received += count
            rest = rest[count:]
        return data

    def _read_stderr(self) -> None:
        if data := os.read(self._stderr_pipe.fileno(), 2**16):
            self._stderr = (self._stderr + data)[-_STDERR_KEPT:]
        else:
            self._loop.remove_reader(self._stderr_pipe)
