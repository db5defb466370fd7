"""One RabbitMQ node, with a user and a vhost for each cloud, over TLS or in the clear."""

import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lab.certificates import write_certificates
from lab.service import CLOUDS, HOST, Service, listening, render, require

# Debian's /usr/sbin/rabbitmq-server would switch to the system's user and folders.
SERVER = Path("/usr/lib/rabbitmq/bin/rabbitmq-server")
PROXY = "proxy"


class RabbitMQ(Service):
    """User `a` may enter vhost `a` alone, and so on. User `proxy` may enter every vhost."""

    port: int
    tls_port: int
    ca_file: Path
    passwords: dict[str, str]

    def url(self, cloud: str, *, user: str | None = None, tls: bool = True) -> str:
        """The address of a cloud's vhost, for the cloud's own user unless another is named."""
        user = user or cloud
        scheme, port = ("amqps", self.tls_port) if tls else ("amqp", self.port)
        return f"{scheme}://{user}:{self.passwords[user]}@{HOST}:{port}/{cloud}"

    @contextmanager
    def killed(self) -> Iterator[None]:
        """SIGKILL for the broker. After the block, it is back with its ports and data."""
        self._kill("broker")
        try:
            yield
        finally:
            self._boot()

    def _start(self) -> None:
        require(SERVER, "install rabbitmq-server")
        self.port, self.tls_port, epmd, distribution = (self._port() for _ in range(4))
        self.passwords = {user: secrets.token_hex(16) for user in (*CLOUDS, PROXY)}
        self.ca_file = self.folder / "ca.pem"
        write_certificates(self.folder)
        self._write("definitions.json", json.dumps(self._definitions()))
        self._write("enabled_plugins", "[].")
        values = {"folder": self.folder, "port": self.port, "tls_port": self.tls_port}
        self._write("rabbitmq.conf", render("rabbitmq.conf", **values))
        variables = render("rabbitmq.env", folder=self.folder, epmd=epmd, distribution=distribution)
        self._variables = dict(line.split("=", 1) for line in variables.splitlines())
        self._spawn("epmd", "epmd", env=self._variables)
        self._wait_until(lambda: listening(epmd))
        self._boot()

    def _boot(self) -> None:
        self._spawn("broker", SERVER, env=self._variables)
        self._wait_until(lambda: listening(self.port) and listening(self.tls_port))

    def _definitions(self) -> dict[str, list[dict[str, str]]]:
        everything = {"configure": ".*", "write": ".*", "read": ".*"}
        return {
            "users": [
                {"name": user, "password": password, "tags": ""}
                for user, password in self.passwords.items()
            ],
            "vhosts": [{"name": cloud} for cloud in CLOUDS],
            "permissions": [
                {"user": user, "vhost": cloud, **everything}
                for cloud in CLOUDS
                for user in (cloud, PROXY)
            ],
        }
