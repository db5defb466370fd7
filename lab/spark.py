"""A Spark standalone master and one worker, from the installed PySpark."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from lab.java import QUICK_START, java_home, loopback_flags
from lab.service import HOST, Missing, Service, http, render


class Spark(Service):
    """Two cores at `master_url`. `jvm_flags=""` leaves every JVM untuned, as a benchmark should."""

    master_url: str
    web_url: str

    def __init__(self, jvm_flags: str = QUICK_START) -> None:
        self._jvm_flags = jvm_flags

    def _start(self) -> None:
        pyspark = find_spec("pyspark")
        if not pyspark or not pyspark.origin:
            raise Missing("pyspark is missing: install Chrysaor's extra `spark`")
        home = Path(pyspark.origin).parent
        port, web_port = self._port(), self._port()
        self.master_url = f"spark://{HOST}:{port}"
        self.web_url = f"http://{HOST}:{web_port}"
        self.env = {
            "JAVA_HOME": str(java_home()),
            "SPARK_HOME": str(home),
            "SPARK_CONF_DIR": str(self.folder / "conf"),
            "SPARK_LOCAL_IP": HOST,
            "SPARK_LOCAL_HOSTNAME": HOST,
            "PYSPARK_PYTHON": sys.executable,
        }
        flags = f"{loopback_flags(self.folder)} -Djava.io.tmpdir={self.folder} {self._jvm_flags}"
        defaults = self._write(
            "conf/spark-defaults.conf", render("spark-defaults.conf", flags=flags)
        )
        launch = [home / "bin/spark-class"]
        common = ["--host", HOST, "--properties-file", defaults]
        env = {"SPARK_DAEMON_JAVA_OPTS": flags}

        master = ["org.apache.spark.deploy.master.Master", "--port", port, "--webui-port", web_port]
        self._spawn("master", *launch, *master, *common, env=env)
        # A worker that misses its master waits five seconds or more to try again.
        self._wait_until(lambda: self._cores() == 0)
        worker = ["org.apache.spark.deploy.worker.Worker", "--cores", 2, "--memory", "2g"]
        places = ["--webui-port", 0, "--work-dir", self.folder / "work", self.master_url]
        self._spawn("worker", *launch, *worker, *common, *places, env=env)
        self._wait_until(self._cores)

    def _cores(self) -> int:
        with http.open(f"{self.web_url}/json/", timeout=30) as reply:
            return int(json.load(reply)["cores"])
