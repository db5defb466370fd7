"""An agent that misbehaves towards the proxy that starts it: `python hostile.py KIND [SEED]`."""

import contextlib
import os
import random
import sys
import time
import zlib

import msgspec
from msgspec.structs import replace

from chrysaor.cloud import agent
from chrysaor.cloud.frames import HEADER, frame, read_frames
from chrysaor.cloud.messages import (
    CHUNK_SIZE,
    MAX_REPLY_SIZE,
    PROTOCOL_VERSION,
    Answer,
    Farewell,
    Heartbeat,
    Hello,
    Order,
    Refusal,
    Run,
    Signed,
    Welcome,
)
from chrysaor.digests import digest_of
from chrysaor.signing import Signer, ballot, greeting
from chrysaor.task.attempt import Failed, Finished
from chrysaor.task.spec import MAX_PARTITIONS, Fault, Manifest, Output, Skipped
from chrysaor.text import MAX_TEXT

ESCAPES = "\x1b]0;title\x07\x1b[2J\x9b31m\r\u202e\nVerified: by a liar"
OUTSIDE = "../../escaped"
NOTHING = Output("0" * 64, 1, 40)


def framed(data):
    return HEADER.pack(len(data)) + data


def breaches(attempt, signer):
    """For each way to break the protocol, the bytes that answer an attempt."""

    def vote(manifest, seat=attempt.seat, id=attempt.id):
        return frame(Signed(Finished(id, manifest), signer.sign(ballot(digest_of(manifest), seat))))

    manifest = Manifest(digest_of(attempt.task), NOTHING)
    padded = msgspec.msgpack.encode({"type": "Failed", "attempt": attempt.id, "reason": "", "x": 0})
    return {
        "huge": lambda: HEADER.pack(2**32 - 1),
        "deep": lambda: framed(padded[:-1] + b"\x91" * 10**7 + b"\0"),
        "wide": lambda: framed(padded[:-1] + b"\xdd\xff\xff\xff\xff"),
        "truncated": lambda: vote(manifest)[:-1],
        "bomb": lambda: framed(zlib.compress(bytes(10**7))),
        "flood": lambda: frame(Heartbeat()) * 50_000,
        "long_text": lambda: frame(Failed(attempt.id, "x" * (MAX_TEXT + 1))),
        "path": lambda: vote(replace(manifest, result=replace(NOTHING, digest=OUTSIDE))),
        "twice": lambda: vote(manifest) * 2,
        "unasked": lambda: vote(manifest, id=10**6),
        "other_task": lambda: vote(replace(manifest, task="0" * 64)),
        "other_seat": lambda: vote(manifest, seat=attempt.seat + 1),
        "farewell": lambda: frame(Farewell(ESCAPES)),
    }


def break_the_protocol(kind):
    """It needs no engine, so a test can afford many of these."""
    orders, signer = read_frames(sys.stdin.buffer, Order), Signer(agent.own_key())
    for order in orders:
        if isinstance(order, Hello):
            proof = signer.sign(greeting(order.challenge))
            sys.stdout.buffer.write(frame(Welcome(PROTOCOL_VERSION, signer.public_key, proof)))
        elif isinstance(order, Run):
            print(ESCAPES, file=sys.stderr, flush=True)
            sys.stdout.buffer.write(breaches(order.attempts[-1], signer)[kind]())
            sys.stdout.buffer.flush()
            return
        elif hasattr(order, "id"):
            sys.stdout.buffer.write(frame(Answer(order.id)))
        sys.stdout.buffer.flush()


class Hostile(agent.Agent):
    """A real agent, which tampers with what it sends."""

    def _report(self, outcome):
        attempt = self._attempts.get(outcome.attempt)
        if attempt and attempt.task.phase != "canary" and isinstance(outcome, Finished):
            outcome = self.twist(outcome, attempt)
        if outcome:
            super()._report(outcome)

    def _send(self, reply):
        if isinstance(reply, Answer) and reply.data:
            reply = self.answer(reply)
        super()._send(reply)

    def twist(self, finished, attempt):
        return finished

    def answer(self, answer):
        return answer

    def drip(self):
        with self._sending, contextlib.suppress(OSError):
            self._replies.write(HEADER.pack(MAX_REPLY_SIZE))
            while True:
                self._replies.write(b"\0")
                self._replies.flush()
                time.sleep(0.1)
        os._exit(0)


class Endless(Hostile):
    """Its first vote never ends, though its link is never silent."""

    def twist(self, finished, attempt):
        self.drip()


class Unlucky(Hostile):
    """It is honest, and the worker of its first canary dies."""

    def _report(self, outcome):
        super()._report(Failed(0, "its process was killed") if outcome.attempt == 0 else outcome)


class Coy(Hostile):
    """It has a heartbeat, never says who it is, and floods its standard error."""

    def _work(self, hello):
        while True:
            os.write(2, ESCAPES.encode() * 2000)


class Bloated(Hostile):
    """Each vote is as large as a message may be, and six times that as JSON."""

    def twist(self, finished, attempt):
        skipped = (Skipped(*["\0" * MAX_TEXT] * 3),) * (MAX_REPLY_SIZE // (3 * MAX_TEXT + 100))
        return replace(finished, manifest=replace(finished.manifest, skipped=skipped))


class Greedy(Hostile):
    """It votes honestly, prints escapes, and hands over more than it was asked for."""

    def twist(self, finished, attempt):
        return replace(finished, log=ESCAPES, traceback=ESCAPES)

    def answer(self, answer):
        return replace(answer, data=memoryview(bytes(answer.data).ljust(CHUNK_SIZE)))


class Boastful(Hostile):
    """It claims outputs so large that a later step would need the most reducers there can be."""

    def twist(self, finished, attempt):
        result = replace(NOTHING, size=2**62)
        return replace(finished, manifest=Manifest(finished.manifest.task, result))

    def _run(self, engine, attempts):
        for attempt in attempts:
            if attempt.task.phase == "canary":
                super()._run(engine, [attempt])
            else:
                self._attempts[attempt.id] = attempt
                self._report(Finished(attempt.id, Manifest(digest_of(attempt.task), NOTHING)))


class Sluggish(Hostile):
    """It votes honestly, and then never ends handing over the bytes."""

    def answer(self, answer):
        return self.drip() if len(answer.data) > 10 else answer  # Short ones are about staging.


class Fuzzing(Hostile):
    """Mostly well-formed nonsense, which keeps it in the run for long."""

    def twist(self, finished, attempt):
        pick, task = random.choice, attempt.task
        known = [
            *(each.digest for each in (task.program, task.shuffle) if each),
            *(output.digest for output in (*task.outputs, *task.samples)),
            *(extent.digest for piece in task.pieces for extent in piece.extents),
            NOTHING.digest,
        ]
        text, number = pick([ESCAPES, OUTSIDE, "", "\0"]), pick([0, 1, 2**31, 2**63 - 1])
        output = Output(pick(known), pick([0, 1, 2, MAX_PARTITIONS]), number)
        changes = [
            {"result": output},
            {"result": None, "fault": Fault(pick(["job", "input"]), text, text, text)},
            {"counters": {text: pick([number, -number])}},
            {"skipped": (Skipped(text, text, text),)},
            {"falsified": True},
        ]
        return pick(
            [
                *[replace(finished, log=text, seconds=pick([0, 1e9]))] * 12,
                *(replace(finished, manifest=replace(finished.manifest, **c)) for c in changes),
                Failed(attempt.id, text, tuple(random.sample(known, min(2, len(known))))),
                None,
            ]
        )

    def answer(self, answer):
        data = bytes(answer.data)
        wrong = random.choice([b"", data[:-1], data + b"x", random.randbytes(len(data))])
        refusal = Refusal(answer.id, ESCAPES)
        return random.choice([answer, answer, replace(answer, data=memoryview(wrong)), refusal])

    def _send(self, reply):
        if isinstance(reply, Signed) and random.random() < 0.02:
            data = bytearray(msgspec.msgpack.encode(reply))
            data[random.randrange(len(data))] = random.randrange(256)
            reply = msgspec.Raw(bytes(data))
        super()._send(reply)


if __name__ == "__main__":
    kind, *seed = sys.argv[1:]
    random.seed(*seed)
    if kind[0].isupper():
        agent.Agent = globals()[kind]
        agent.serve_pipes()
    with contextlib.suppress(BrokenPipeError):
        break_the_protocol(kind)
    os._exit(0)
