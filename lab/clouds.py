"""Puts the lab's servers together as clouds, and writes their clouds.toml."""

import json
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from chrysaor.stores import open_store
from chrysaor.stores.base import Store
from lab.dask import Dask
from lab.hadoop import Hadoop
from lab.rabbitmq import PROXY, RabbitMQ
from lab.s3 import S3
from lab.service import Service
from lab.spark import Spark
from lab.sshd import Sshd


class Clouds(Service):
    """Give `--clouds` its `path`, and the proxy its `env`, which has the secrets."""

    path: Path
    tables: dict[str, dict[str, Any]]

    def __init__(self, **settings: Any) -> None:
        """`settings` go in every cloud's table."""
        self._settings = settings

    def add(
        self,
        name: str,
        *,
        engine: Hadoop | Spark | Dask | None = None,
        link: Sshd | RabbitMQ | None = None,
        store: Hadoop | S3 | None = None,
        **settings: Any,
    ) -> None:
        """By default: local processes, an agent on plain pipes, and a folder."""
        kind, options = _engine(engine)
        options |= settings.pop("engine_options", {})
        agent = self._install_agent(name, engine.env if engine else {})
        self.tables[name] = {
            "link": self._link(name, link, agent),
            "engine": kind,
            "engine_options": options,
            **self._store(name, store),
            "scratch": str(self.folder / name / "scratch"),
        }
        self.set(name, **self._settings | settings)

    def set(self, name: str, **settings: Any) -> None:
        """Change settings in a cloud's table."""
        self.tables[name] |= settings
        lines = []
        for cloud, table in self.tables.items():
            lines += [f"[clouds.{cloud}]", *(f"{k} = {_toml(v)}" for k, v in table.items()), ""]
        self.path.write_text("\n".join(lines))

    def replicate(self, replica: str, *files: Path) -> None:
        """Give each cloud a copy of the files beside its store, as the input `replicas:REPLICA`."""
        for name, table in self.tables.items():
            replicas = table.get("replicas", {}) | {replica: f"{table['store']}-{replica}"}
            self.set(name, replicas=replicas)
            for file in files:
                copy = Path(shutil.copyfile(file, self.folder / "copy"))
                self.open(name, replica).put(file.name, copy)

    def open(self, name: str, replica: str | None = None) -> Store:
        """A cloud's store, or one of its replicas."""
        table = self.tables[name]
        options = table.get("store_options", {})
        return open_store(
            table["replicas"][replica] if replica else table["store"],
            {key: self.env.get(value.strip("${}"), value) for key, value in options.items()},
        )

    def flip_a_bit(self, name: str, blob: str, replica: str | None = None) -> None:
        """Overwrite a blob with a copy that differs in its last byte."""
        store = self.open(name, replica)
        data = store.read(blob, 0, 2**30)
        (copy := self.folder / "copy").write_bytes(data[:-1] + bytes([data[-1] ^ 1]))
        store.put(blob, copy)

    def processes(self, name: str) -> list[int]:
        """The ids of a cloud's agents, and of all that they have started on their own machine."""
        mark, found = f"CHRYSAOR_HOME={self.folder / name / 'home'}".encode(), []
        for path in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                if mark in path.read_bytes().split(b"\0"):
                    found.append(int(path.parent.name))
        return found

    def kill(self, name: str) -> None:
        """SIGKILL for each of its `processes`. The cloud does not come back."""
        (self.folder / name / "agent").unlink(missing_ok=True)
        for pid in self.processes(name):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def _start(self) -> None:
        self.path, self.tables = self.folder / "clouds.toml", {}

    def _install_agent(self, name: str, env: Mapping[str, str]) -> Path:
        """A script that stands for the cloud's own login, with its own key and variables."""
        variables = {**env, "CHRYSAOR_HOME": self.folder / name / "home"}
        words = ["env", *(f"{key}={value}" for key, value in variables.items())]
        command = shlex.join([*words, sys.executable, "-P", "-m", "chrysaor", "agent"])
        script = self._write(f"{name}/agent", f'#!/bin/sh\nexec {command} "$@"\n')
        script.chmod(0o700)
        return script

    def _link(self, name: str, link: Sshd | RabbitMQ | None, agent: Path) -> str:
        if not isinstance(link, RabbitMQ):
            return shlex.join([*(link.command if link else ()), str(agent)])
        trust = f"?cacertfile={link.ca_file}"
        no_secrets = dict.fromkeys(self.env, "")
        own = {"CHRYSAOR_BROKER": link.url(name) + trust}
        self._spawn(name, agent, "--broker", env=no_secrets | own)
        self._wait_until(lambda: "Listening" in self._log_tail(name))
        password = link.passwords[PROXY]
        secret = self._secret(f"BROKER_PASSWORD_{name}", password)
        return link.url(name, user=PROXY).replace(password, secret) + trust

    def _store(self, name: str, store: Hadoop | S3 | None) -> dict[str, Any]:
        own = f"{self.folder.name}/{name}/store"
        if isinstance(store, Hadoop):
            address, options = f"{store.store_url}/user/{store.user}/{own}", {"user": store.user}
        elif isinstance(store, S3):
            secret = self._secret(f"S3_SECRET_{name}", store.secret_key)
            address = f"s3://cloud-{name}/{own}"
            options = store.options | {"secret_access_key": secret}
        else:
            return {"store": str(self.folder.parent / own)}
        return {"store": address, "store_options": options}

    def _secret(self, variable: str, value: str) -> str:
        self.env[variable.upper()] = value
        return f"${{{variable.upper()}}}"


def _engine(engine: Hadoop | Spark | Dask | None) -> tuple[str, dict[str, Any]]:
    match engine:
        case Hadoop():
            return "hadoop", {}
        case Spark():
            return "spark", {"master": engine.master_url}
        case Dask():
            return "dask", {"address": engine.address}
    return "local", {}


def _toml(value: object) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(f'{_toml(k)} = {_toml(v)}' for k, v in value.items())} }}"
    return json.dumps(value, ensure_ascii=False)
