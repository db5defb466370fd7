"""Sorting, which stages all of its input in two clouds and delivers as much, over each link."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from benchmark.bench import Bench, Table, run, seconds
from benchmark.race import same_bytes
from chrysaor.sizes import format_size
from lab import RabbitMQ, Sshd
from lab.clouds import Clouds


def unstage(clouds: Clouds) -> None:
    for name in clouds.tables:
        clouds.open(name).remove("staged")


def table(bench: Bench) -> Table:
    yield "Link", "Input not yet staged", "Input staged earlier", "Rate of staging"
    lines = bench.input("sort")
    for title, server in {"Pipes": None, "SSH": Sshd, "RabbitMQ with TLS": RabbitMQ}.items():
        with ExitStack() as stack:
            link = server and stack.enter_context(server())
            clouds = stack.enter_context(Clouds())
            for name in "abc":
                clouds.add(name, link=link)
            track = replace(bench.track, env=clouds.env)
            commands = {title: run("sort", lines, "--clouds", clouds.path)}
            [cold] = track.race(commands, same_bytes, partial(unstage, clouds)).values()
            [warm] = track.race(commands, same_bytes).values()
        rate = 2 * bench.size / (cold.seconds - warm.seconds)
        yield title, seconds(cold), seconds(warm), f"{format_size(rate)}/s" if rate > 0 else ""
