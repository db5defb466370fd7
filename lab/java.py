"""The JDK for Hadoop and Spark, and the flags that make short-lived JVMs cheap."""

import os
import socket
from pathlib import Path

from lab.service import HOST, Missing

# Tests end before the optimising compiler or a parallel collector would pay for themselves.
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -Xss1m"


def java_home() -> Path:
    """Finds JDK 17, the one that Hadoop's servers support."""
    for home in (Path(os.environ.get("JAVA_HOME", "")), *sorted(Path("/usr/lib/jvm").glob("*"))):
        release = home / "release"
        if release.is_file() and 'JAVA_VERSION="17' in release.read_text():
            return home.resolve()
    raise Missing("JDK 17 is missing: install openjdk-17-jdk-headless, or set JAVA_HOME")


def loopback_flags(folder: Path) -> str:
    """Replaces the JVM's name service, so that it never asks DNS or advertises another address."""
    hosts = folder / "hosts"
    hosts.write_text(f"{HOST} localhost {socket.gethostname()}\n")
    return f"-Djdk.net.hosts.file={hosts} -Djava.net.preferIPv4Stack=true"
