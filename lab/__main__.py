"""Installs, starts and stops real servers for Chrysaor's tests."""

import argparse
import os
import sys

from lab import S3, Dask, Hadoop, Missing, RabbitMQ, Spark, Sshd, background, namespace
from lab.install import install_hadoop, install_s3

INSTALLERS = {"hadoop": install_hadoop, "s3": install_s3}
SERVICES = {kind.__name__.lower(): kind for kind in (Hadoop, Spark, Dask, Sshd, RabbitMQ, S3)}


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(prog="python -m lab", description=__doc__)
    add = main.add_subparsers(dest="action", required=True).add_parser
    install = add("install", help="fetch what needs no root into .lab/")
    install.add_argument("services", nargs="*", choices=INSTALLERS, help="default: all")
    start = add("start", help="start services in the background and print shell exports")
    start.add_argument("services", nargs="*", choices=SERVICES, help="default: all")
    for command in (start, add("stop", help="stop what `start` started")):
        command.add_argument("--name", default="lab", help="tells labs apart")
    isolated = add("isolate", help="run a command in a network namespace with only loopback")
    isolated.add_argument("--if-allowed", action="store_true", help="else run it as it is")
    isolated.add_argument("program")
    isolated.add_argument("arguments", nargs=argparse.REMAINDER)
    return main


def main() -> None:
    args = parser().parse_args()
    match args.action:
        case "install":
            for name in args.services or INSTALLERS:
                try:
                    INSTALLERS[name]()
                except Missing as missing:
                    print(f"Not installing {name}: {missing}", file=sys.stderr)
        case "start":
            background.start(args.name, [SERVICES[name]() for name in args.services or SERVICES])
        case "stop":
            background.stop(args.name)
        case "isolate":
            if namespace.is_allowed():
                namespace.isolate()
            else:
                print("This user may not make a network namespace", file=sys.stderr)
                if not args.if_allowed:
                    sys.exit(1)
            os.execvp(args.program, [args.program, *args.arguments])


main()
