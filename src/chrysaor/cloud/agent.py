"""The agent: takes the proxy's orders on standard input, and drives one cloud's engine and store.

It ends when its input does, so a proxy that dies leaves nothing running.
"""

import os
import signal
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import IO

import msgspec

from chrysaor.cloud import messages
from chrysaor.cloud.engines import Engine, open_engine
from chrysaor.cloud.frames import frame, read_frames
from chrysaor.cloud.keeper import Keeper
from chrysaor.cloud.messages import Farewell, Heartbeat, Hello, Order, Reply, Run, Signed, Stop
from chrysaor.digests import digest_of
from chrysaor.home import home
from chrysaor.signing import Signer, ballot, greeting
from chrysaor.task.attempt import Attempt, Failed, Outcome
from chrysaor.text import clip


class _Greeting(msgspec.Struct):
    """The one field of `Hello` that every version of the protocol has."""

    protocol: int


class Agent:
    def __init__(self, orders: IO[bytes], replies: IO[bytes]) -> None:
        self._orders, self._replies = orders, replies
        self._sending = threading.Lock()
        self._attempts: dict[int, Attempt] = {}

    def serve(self) -> None:
        threading.Thread(target=self._beat, daemon=True).start()
        try:
            if hello := self._greet():
                self._work(hello)
        except Exception as error:
            self._send(Farewell(clip(f"{type(error).__name__}: {error}")))

    def _greet(self) -> Hello | None:
        for raw in read_frames(self._orders, msgspec.Raw):
            theirs = msgspec.msgpack.decode(raw, type=_Greeting).protocol
            if theirs == messages.PROTOCOL_VERSION:
                return msgspec.msgpack.decode(raw, type=Hello)
            self._send(
                Farewell("its Chrysaor speaks another protocol; install the proxy's version")
            )
            break
        return None

    def _work(self, hello: Hello) -> None:
        self._signer = Signer(Path(hello.key_file).expanduser() if hello.key_file else own_key())
        with ExitStack() as stack:
            # The keeper is closed last, when nothing more can be written to the store.
            keeper = stack.enter_context(closing(Keeper(hello.site, self._send)))
            engine = open_engine(hello.engine, hello.site, hello.engine_options, self._report)
            stack.enter_context(closing(engine))
            proof = self._signer.sign(greeting(hello.challenge))
            self._send(messages.Welcome(messages.PROTOCOL_VERSION, self._signer.public_key, proof))
            for order in read_frames(self._orders, Order):
                match order:
                    case Run():
                        self._run(engine, order.attempts)
                    case Stop():
                        engine.cancel([n for n in order.attempts if self._attempts.pop(n, None)])
                    case _:
                        keeper.serve(order)

    def _run(self, engine: Engine, attempts: list[Attempt]) -> None:
        self._attempts |= {attempt.id: attempt for attempt in attempts}
        if unstalled := [attempt for attempt in attempts if attempt.drill != "stall"]:
            engine.start(unstalled)

    def _report(self, outcome: Outcome) -> None:
        attempt = self._attempts.pop(outcome.attempt, None)
        if attempt is None:  # Cancelled, or the engine ran it twice: that is not a second vote.
            return
        if attempt.drill == "outage":
            os.kill(os.getpid(), signal.SIGKILL)
        elif attempt.drill == "garbage":
            self._send({"type": "Signed", "finished": "\x1b[2J", "signature": os.urandom(64)})
        elif isinstance(outcome, Failed):
            self._send(outcome)
        else:
            vote = ballot(digest_of(outcome.manifest), attempt.seat)
            self._send(Signed(outcome, self._signer.sign(vote)))

    def _beat(self) -> None:
        while True:
            time.sleep(messages.HEARTBEAT_SECONDS)
            self._send(Heartbeat())

    def _send(self, reply: Reply | dict[str, object]) -> None:
        data = frame(reply)
        with self._sending, suppress(OSError):  # If the proxy is gone, its orders end too.
            self._replies.write(data)
            self._replies.flush()


def own_key() -> Path:
    return home("keys") / "agent"


def serve_pipes() -> None:
    # Whatever an engine's client prints or reads must not touch the messages.
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    Agent(orders, replies).serve()
    os._exit(0)  # An engine's client may leave threads behind.


if __name__ == "__main__":
    serve_pipes()
