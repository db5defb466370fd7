"""How a session begins: the proxy's end knocks, and the cloud's listener starts an agent for it."""

import asyncio
import os
import signal
import socket
import sys
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress

from chrysaor.cloud.broker import URL_VARIABLE
from chrysaor.cloud.broker.mailbox import Letter, Mailbox
from chrysaor.cloud.broker.tunnel import TICK_SECONDS, Tunnel
from chrysaor.errors import ChrysaorError, NoQuorumError

DOOR = "chrysaor.1"  # The listener's address. Its number is the version of the letters.
_KNOCKS = 8  # That come back before giving up, since a listener may just be reconnecting.
_CLEAN_UP_SECONDS = 30


async def call(url: str, patience: float) -> None:
    tunnel = Tunnel(url)
    async with tunnel.mailbox as mailbox:
        deadline = time.monotonic() + patience
        while not tunnel.answered.is_set():
            if mailbox.returned >= _KNOCKS or time.monotonic() > deadline:
                raise NoQuorumError(
                    f"RabbitMQ, {mailbox.place}: no agent is listening; start"
                    " `chrysaor agent --broker` in that cloud"
                )
            mailbox.send(DOOR)
            with suppress(TimeoutError):
                await asyncio.wait_for(tunnel.answered.wait(), TICK_SECONDS)
        await tunnel.relay(sys.stdin.fileno(), sys.stdout.fileno(), patience)


class Listener:
    def __init__(self, url: str, command: Sequence[str], patience: float) -> None:
        self._url, self._command, self._patience = url, command, patience
        self._callers: set[str] = set()
        self._knocks: asyncio.Queue[str] = asyncio.Queue()

    async def serve(self) -> None:
        async with Mailbox(self._url, DOOR, self._knocked) as door, asyncio.TaskGroup() as sessions:
            _log(f"Listening on {door.place}")
            while True:
                sessions.create_task(self._session(await self._knocks.get()))

    def _knocked(self, letter: Letter) -> None:
        if letter.sender not in self._callers:
            self._callers.add(letter.sender)
            self._knocks.put_nowait(letter.sender)

    async def _session(self, caller: str) -> None:
        _log(f"Session {caller[:8]} began")
        try:
            await self._run_agent(caller)
        except (ChrysaorError, OSError) as error:
            _log(f"Session {caller[:8]} broke off: {error}")
        else:
            _log(f"Session {caller[:8]} ended")
        finally:
            self._callers.remove(caller)

    async def _run_agent(self, caller: str) -> None:
        # Jobs have no business with the broker's password.
        environment = {name: value for name, value in os.environ.items() if name != URL_VARIABLE}
        ours, theirs = socket.socketpair()
        with theirs:
            pipe = theirs.fileno()
            agent = await asyncio.create_subprocess_exec(
                *self._command, stdin=pipe, stdout=pipe, env=environment, process_group=0
            )
        try:
            with ours:
                tunnel = Tunnel(self._url, caller)
                async with tunnel.mailbox:
                    await tunnel.relay(ours.fileno(), ours.fileno(), self._patience)
        finally:
            try:
                await asyncio.wait_for(agent.wait(), _CLEAN_UP_SECONDS)
            except TimeoutError:
                agent.kill()


async def until_signalled(work: Coroutine[None, None, None]) -> None:
    task = asyncio.create_task(work)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    with suppress(asyncio.CancelledError):
        await task


def _log(line: str) -> None:
    print(time.strftime("%F %T"), line, file=sys.stderr, flush=True)
