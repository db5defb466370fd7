"""Hadoop: the commands alone, or with a one-node cluster of HDFS and YARN behind them."""

import getpass
import json
import os
import subprocess
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.request import Request
from xml.etree import ElementTree

from lab.java import QUICK_START, java_home, loopback_flags
from lab.service import HOST, INSTALLED, PATH, Service, http, listening, render, require

HADOOP_HOME = INSTALLED / "hadoop"
SHARE = HADOOP_HOME / "share/hadoop"
JARS = ":".join(
    f"{SHARE}/{part}/*" for part in ("common/lib", "common", "hdfs", "mapreduce", "yarn")
)
CLASS_ARCHIVE = HADOOP_HOME / "classes.jsa"

# The first prefix that matches a property names its file.
SITE_FILES = {
    "dfs.": "hdfs-site.xml",
    "mapreduce.": "mapred-site.xml",
    "yarn.app.": "mapred-site.xml",
    "yarn.scheduler.capacity.": "capacity-scheduler.xml",
    "yarn.": "yarn-site.xml",
    "": "core-site.xml",
}
PORTS = ("namenode", "webhdfs", "rm", "scheduler", "tracker", "yarn_web", "history", "history_web")
# Page faults are much of a short JVM's cost: reuse a small nursery, and map the archive in place.
TUNED = (
    f"{QUICK_START} -Xmn16m -XX:SharedArchiveFile={CLASS_ARCHIVE} -Xlog:disable"
    " -XX:+UnlockDiagnosticVMOptions -XX:ArchiveRelocationMode=0"
)


class HadoopClient(Service):
    """`hadoop`, `hdfs`, `mapred` and `yarn` with no daemons: the local runner on local files.

    `jvm_flags=""` leaves every JVM untuned, as a benchmark should. `settings` are site properties.
    """

    home = HADOOP_HOME
    command = HADOOP_HOME / "bin/hadoop"
    conf_dir: Path
    streaming_jar: Path
    examples_jar: Path

    def __init__(self, jvm_flags: str = TUNED, settings: Mapping[str, object] = {}) -> None:
        self._jvm_flags = jvm_flags
        self._settings = settings

    def run(
        self, *args: object, program: str = "hadoop", check: bool = True, **options: Any
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs `hadoop ARGS` and captures its output. Other options go to `subprocess.run`."""
        command = [str(word) for word in (self.home / "bin" / program, *args)]
        env = {**os.environ, **self.env, **options.pop("env", {})}
        done = subprocess.run(command, env=env, capture_output=True, **options)
        if check and done.returncode:
            raise RuntimeError(f"{command} failed:\n{done.stderr.decode(errors='replace')[-8000:]}")
        return done

    def _start(self) -> None:
        java = java_home()
        require(self.command, "run `python -m lab install hadoop`, which needs Maven")
        [self.streaming_jar] = SHARE.glob("tools/lib/hadoop-streaming-*.jar")
        [self.examples_jar] = SHARE.glob("mapreduce/hadoop-mapreduce-examples-*.jar")
        self.conf_dir = self.folder / "conf"
        self.env = {
            "JAVA_HOME": str(java),
            "HADOOP_HOME": str(self.home),
            "HADOOP_CONF_DIR": str(self.conf_dir),
            "PATH": os.pathsep.join([str(self.command.parent), PATH]),
        }
        opens = "--add-opens=java.base/java.lang=ALL-UNNAMED"
        flags = f"{opens} {loopback_flags(self.folder)} {self._jvm_flags}"
        scratch = self.folder / "tmp"
        scratch.mkdir()
        options = f"{flags} -Djava.io.tmpdir={scratch} $HADOOP_OPTS"
        self._write("conf/hadoop-env.sh", f'HADOOP_OPTS="{options}"\n')
        self._write("conf/log4j.properties", render("log4j.properties"))
        self._write_site_files(self._properties(flags))

    def _properties(self, flags: str) -> str:
        return render("hadoop-client.properties", folder=self.folder)

    def _write_site_files(self, properties: str) -> None:
        lines = (line for line in properties.splitlines() if line and not line.startswith("#"))
        sites: dict[str, ElementTree.Element] = defaultdict(
            lambda: ElementTree.Element("configuration")
        )
        for name, value in (
            dict(line.split("=", 1) for line in lines) | {**self._settings}
        ).items():
            file = next(file for prefix, file in SITE_FILES.items() if name.startswith(prefix))
            entry = ElementTree.SubElement(sites[file], "property")
            ElementTree.SubElement(entry, "name").text = name
            ElementTree.SubElement(entry, "value").text = str(value)
        for file, site in sites.items():
            ElementTree.indent(site)
            ElementTree.ElementTree(site).write(self.conf_dir / file)


class Hadoop(HadoopClient):
    """HDFS, YARN and a job history server, each daemon in a process of its own."""

    user = getpass.getuser()
    hdfs_url: str
    webhdfs_url: str
    yarn_url: str

    @property
    def store_url(self) -> str:
        """The root of HDFS, as the address of a store."""
        return self.webhdfs_url.replace("http", "webhdfs", 1)

    def applications(self) -> list[dict[str, Any]]:
        """Every YARN application so far, as the ResourceManager's REST API describes it."""
        return list((_get(f"{self.yarn_url}/ws/v1/cluster/apps")["apps"] or {}).get("app", []))

    def _properties(self, flags: str) -> str:
        self._ports = ports = {name: self._port() for name in PORTS}
        self.hdfs_url = f"hdfs://{HOST}:{ports['namenode']}"
        self.webhdfs_url = f"http://{HOST}:{ports['webhdfs']}"
        self.yarn_url = f"http://{HOST}:{ports['yarn_web']}"
        values = {"folder": self.folder, "jars": JARS, "flags": flags, "path": self.env["PATH"]}
        return super()._properties(flags) + render("hadoop-cluster.properties", **values, **ports)

    def _start(self) -> None:
        super()._start()
        # HDFS's web pages are not in its jar. WebHDFS needs only their folders on the classpath.
        for pages in ("hdfs", "datanode", "static"):
            (self.conf_dir / "webapps" / pages).mkdir(parents=True)
        for daemon in ("resourcemanager", "nodemanager"):
            self._spawn(daemon, self.home / "bin/yarn", daemon)
        self.run("namenode", "-format", program="hdfs")
        for daemon in ("namenode", "datanode"):
            self._spawn(daemon, self.home / "bin/hdfs", daemon)
        self._wait_until(lambda: listening(self._ports["namenode"]))
        self._spawn("historyserver", self.home / "bin/mapred", "historyserver")
        self._wait_until(self._nodes_are_up)
        home = f"{self.webhdfs_url}/webhdfs/v1/user/{self.user}?op=MKDIRS&user.name={self.user}"
        self._wait_until(lambda: _get(Request(home, method="PUT"))["boolean"])
        self._wait_until(lambda: listening(self._ports["history"]))

    def _nodes_are_up(self) -> bool:
        state = _get(f"{self.webhdfs_url}/jmx?qry=Hadoop:service=NameNode,name=FSNamesystemState")
        return any(bean["CapacityTotal"] for bean in state["beans"]) and bool(
            _get(f"{self.yarn_url}/ws/v1/cluster/metrics")["clusterMetrics"]["totalMB"]
        )


def _get(request: str | Request) -> Any:
    with http.open(request, timeout=30) as reply:
        return json.load(reply)
