"""Serve a proxy. This is what runs in each cloud.

With `link = "ssh HOST chrysaor agent"` in clouds.toml, the proxy starts it for each run.
"""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from chrysaor.cloud.agent import own_key, serve_pipes
from chrysaor.errors import UsageError
from chrysaor.signing import Signer


def main(parser: ArgumentParser, arguments: Sequence[str]) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--broker", action="store_true", help="stay up, and dial the URL in $CHRYSAOR_BROKER")
    add("--key", action="store_true", help="print this cloud's public key, for clouds.toml")
    parsed = parser.parse_args(arguments)
    if parsed.key:
        print(Signer(own_key()).public_key)
    elif parsed.broker:
        from chrysaor.cloud import broker

        broker.listen(os.environ.get(broker.URL_VARIABLE, ""))
    elif sys.stdin.isatty():
        raise UsageError(
            "an agent talks to a proxy, not to a terminal; see `chrysaor agent --help`"
        )
    else:
        serve_pipes()
