"""The tunnel through RabbitMQ, with `cat` or the like in the agent's place."""

import os
import random
import socket
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from chrysaor.cloud.broker.stream import PACKET_SIZE, WINDOW, Packet, Stream
from tests.clouds.probing import eventually, is_running

RELAY = [sys.executable, "-m", "chrysaor.cloud.broker"]
LISTENER = """
import sys
from chrysaor.cloud.broker import listen
listen(sys.argv[1], command=["sh", "-c", sys.argv[2]], patience=float(sys.argv[3]))
"""


def url(rabbitmq, cloud, user=None):
    return f"{rabbitmq.url(cloud, user=user)}?cacertfile={rabbitmq.ca_file}"


@contextmanager
def listening(rabbitmq, script, patience=60):
    command = [sys.executable, "-c", LISTENER, url(rabbitmq, "a"), script, str(patience)]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as listener:
        try:
            assert b"Listening" in listener.stderr.readline()
            yield listener
        finally:
            listener.terminate()


@contextmanager
def dialled(rabbitmq):
    ours, theirs = socket.socketpair()
    env = os.environ | {"CHRYSAOR_BROKER": url(rabbitmq, "a", "proxy")}
    with subprocess.Popen(RELAY, stdin=theirs, stdout=theirs, env=env) as relay, ours:
        theirs.close()
        ours.settimeout(60)
        yield ours, relay


def receive(link, size):
    with link.makefile("rb", buffering=0) as file:
        data = bytearray()
        while len(data) < size and (more := file.read(min(size - len(data), 2**20))):
            data += more
        return data


@pytest.mark.parametrize("seed", range(5))
def test_a_stream_survives_loss_and_repetition(seed):
    chance = random.Random(seed)
    data = chance.randbytes(3 * WINDOW)
    writer, reader, written, read = Stream(), Stream(), 0, bytearray()
    wires = [(writer, deque(), reader), (reader, deque(), writer)]
    for _ in range(10_000):
        chunk = data[written : written + min(writer.room, chance.randrange(2**20))]
        writer.write(chunk)
        if (written := written + len(chunk)) == len(data):
            writer.end()
        for sender, wire, receiver in wires:
            if chance.random() < 0.2:
                sender.tick()
            for packet in sender.packets():
                wire += [packet] * chance.choices([0, 1, 2], [1, 8, 1])[0]
            for _ in range(chance.randint(0, len(wire))):
                receiver.receive(wire.popleft())
        taken = reader.incoming[: chance.randrange(2**20)]
        read += taken
        reader.consume(len(taken))
        if writer.finished:
            break
    assert writer.finished and reader.finished
    assert read == data


def test_a_peer_that_ignores_the_window_gains_nothing():
    stream = Stream()
    stream.write(bytes(WINDOW))
    sent = sum(len(packet.data) for packet in stream.packets())
    for number in range(200):
        stream.receive(Packet(number * PACKET_SIZE, bytes(PACKET_SIZE), False, 0, 2**60, number))
        sent += sum(len(packet.data) for packet in stream.packets())
    assert len(stream.incoming) == sent == WINDOW
    assert stream.room == 0


def test_two_sessions_at_once_lose_nothing(rabbitmq):
    streams = [random.Random(seed).randbytes(3 * WINDOW) for seed in range(2)]
    with (
        listening(rabbitmq, "cat"),
        ThreadPoolExecutor(4) as threads,
        dialled(rabbitmq) as (first, relay),
        dialled(rabbitmq) as (second, _),
    ):
        links = first, second
        for link, data in zip(links, streams, strict=True):
            threads.submit(link.sendall, data)
        assert list(threads.map(receive, links, map(len, streams))) == streams
        first.shutdown(socket.SHUT_WR)
        assert first.recv(1) == b""
        assert relay.wait(30) == 0


def test_a_reader_that_stands_still_holds_the_writer_back(rabbitmq):
    with listening(rabbitmq, "cat"), dialled(rabbitmq) as (link, _):
        link.sendall(b"!")
        assert link.recv(1) == b"!"
        link.settimeout(1)
        sent = 0
        with suppress(TimeoutError):
            while sent < 4 * WINDOW:
                sent += link.send(bytes(2**16))
        assert sent < 3 * WINDOW  # One window each way, and the sockets' own buffers.
        link.settimeout(60)
        assert receive(link, sent) == bytes(sent)


def test_an_agent_is_not_given_the_password_and_its_last_words_arrive(rabbitmq, monkeypatch):
    monkeypatch.setenv("CHRYSAOR_BROKER", url(rabbitmq, "a"))
    script = 'echo "farewell$CHRYSAOR_BROKER"'
    with listening(rabbitmq, script), dialled(rabbitmq) as (link, relay):
        assert receive(link, 100) == b"farewell\n"
        assert relay.wait(30) == 0


@pytest.mark.parametrize("relay_dies_too", [False, True])
def test_a_session_ends_with_its_proxy(rabbitmq, relay_dies_too):
    patience = 3 if relay_dies_too else 60
    with listening(rabbitmq, "echo $$; exec cat", patience), dialled(rabbitmq) as (link, relay):
        agent = int(link.recv(100))
        if relay_dies_too:
            relay.kill()
        link.close()
        eventually(lambda: not is_running(agent))


def test_failures_take_one_line_and_keep_the_password(rabbitmq):
    password = rabbitmq.passwords["a"]
    cases = {
        url(rabbitmq, "a"): "no agent is listening",
        url(rabbitmq, "b", user="a"): "this user may not enter it",
        url(rabbitmq, "a").replace(password, f"{password}x"): "the password is wrong",
        rabbitmq.url("a"): "certificate is not trusted",
        url(rabbitmq, "a").replace(password, f"1/{password}"): "percent-encoded",
        f"{rabbitmq.url('a')}?verify=verify_none": "takes only cacertfile",
    }

    def dial(address):
        env = os.environ | {"CHRYSAOR_BROKER": address}
        return subprocess.run(RELAY, input="", env=env, capture_output=True, text=True, timeout=60)

    with ThreadPoolExecutor(3) as threads:
        for done, advice in zip(threads.map(dial, cases), cases.values(), strict=True):
            [line] = done.stderr.splitlines()
            assert advice in line and password not in line
            assert done.returncode and not done.stdout
