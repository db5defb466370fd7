"""A broker's URL, with the TLS settings that RabbitMQ's own URI scheme defines."""

import ssl
from urllib.parse import parse_qsl, urlsplit

import pika

from chrysaor.cloud.broker import URL_VARIABLE
from chrysaor.errors import UsageError

_TLS_FILES = {"cacertfile", "certfile", "keyfile"}
_HEARTBEAT_SECONDS = 10


def parse(url: str) -> pika.URLParameters:
    """No error quotes the URL: if it is malformed, any part of it may be the password."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("amqp", "amqps") or not parts.hostname or not parts.password:
            raise ValueError
        if "@" in parts.path + parts.query + parts.fragment:
            raise ValueError
        parameters = pika.URLParameters(parts._replace(query="").geturl())
    except ValueError:
        raise UsageError(
            f"the broker's URL ({URL_VARIABLE}) must be amqps://USER:PASSWORD@HOST/VHOST, with any"
            " of / ? # @ in the password percent-encoded"
        ) from None
    files = dict(parse_qsl(parts.query))
    if not files.keys() <= (_TLS_FILES if parts.scheme == "amqps" else set()):
        raise UsageError(
            "a broker's URL takes only cacertfile, certfile and keyfile, with amqps://"
        )
    if files:
        try:
            context = ssl.create_default_context(cafile=files.get("cacertfile"))
            if "certfile" in files:
                context.load_cert_chain(files["certfile"], files.get("keyfile"))
        except OSError as error:
            raise UsageError(f"cannot load {' or '.join(files.values())}: {error}") from None
        parameters.ssl_options = pika.SSLOptions(context)
    parameters.heartbeat = _HEARTBEAT_SECONDS
    return parameters


def describe(parameters: pika.URLParameters) -> str:
    return f"vhost {parameters.virtual_host} at {parameters.host}:{parameters.port}"
