"""The link through RabbitMQ: a tunnel for the bytes between a proxy and an agent.

The proxy runs this package as its link's command. In the cloud, `listen` starts the agents.
"""

import asyncio
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from chrysaor.errors import UsageError

URL_VARIABLE = "CHRYSAOR_BROKER"
PATIENCE_SECONDS = 60  # A session ends when its other end has been silent for this long.
_AGENT = (sys.executable, "-P", "-m", "chrysaor.cloud.agent")


def listen(
    url: str, *, command: Sequence[str] = _AGENT, patience: float = PATIENCE_SECONDS
) -> None:
    """Start an agent for each proxy that calls on this vhost, until SIGINT or SIGTERM."""
    _require_client()
    from chrysaor.cloud.broker.ends import Listener, until_signalled

    asyncio.run(until_signalled(Listener(url, command, patience).serve()))


def dial(url: str) -> None:
    """Join standard input and output to a new agent in the cloud that listens on this vhost."""
    _require_client()
    from chrysaor.cloud.broker.ends import call, until_signalled

    asyncio.run(until_signalled(call(url, PATIENCE_SECONDS)))


def _require_client() -> None:
    if not find_spec("pika"):
        raise UsageError("a link through RabbitMQ needs pika; install chrysaor[rabbitmq]")
