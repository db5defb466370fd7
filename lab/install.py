"""Fetches into `.lab/` what needs no root: Hadoop through Maven, SeaweedFS through micromamba."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from lab import class_archive
from lab.hadoop import HADOOP_HOME
from lab.java import java_home
from lab.s3 import SEAWEEDFS, WEED
from lab.service import INSTALLED, LAB, TEMPLATES, Missing

# Where a distribution keeps each jar. The rest are libraries, in common/lib.
JAR_FOLDERS = {
    "hadoop-common-*": "common",
    "hadoop-hdfs-*": "hdfs",
    "hadoop-mapreduce-*": "mapreduce",
    "hadoop-yarn-*": "yarn",
    "hadoop-streaming-*": "tools/lib",
    "*": "common/lib",
}


def install_hadoop() -> None:
    java = java_home()
    pom, installed_pom = LAB / "pom.xml", HADOOP_HOME / "pom.xml"
    if not installed_pom.exists() or installed_pom.read_bytes() != pom.read_bytes():
        _fetch_jars(pom)
        shutil.copy(pom, installed_pom)
    script = (TEMPLATES / "hadoop.sh").read_text()
    for command in ("hadoop", "hdfs", "mapred", "yarn"):
        _update(HADOOP_HOME / "bin" / command, script).chmod(0o755)
    conf = HADOOP_HOME / "etc/hadoop"
    _update(conf / "hadoop-env.sh", f"JAVA_HOME='{java}'\n")
    _update(conf / "log4j.properties", (TEMPLATES / "log4j.properties").read_text())
    if not class_archive.is_usable():
        print("Running one Hadoop job, to archive the classes that it loads", file=sys.stderr)
        isolated = [sys.executable, "-m", "lab", "isolate", "--if-allowed"]
        build = [sys.executable, "-m", class_archive.__name__]
        subprocess.run([*isolated, *build], cwd=LAB.parent, check=True)


def install_s3() -> None:
    if not WEED.exists():
        create = [_tool("micromamba"), "create", "--yes", "--quiet", f"--prefix={SEAWEEDFS}"]
        subprocess.run([*create, "--channel=conda-forge", "seaweedfs=4.18"], check=True)


def _fetch_jars(pom: Path) -> None:
    maven = _tool("mvn")
    INSTALLED.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=INSTALLED) as fetched:
        options = ["--batch-mode", "--quiet", "--ignore-transitive-repositories", f"--file={pom}"]
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime"]
        subprocess.run([maven, *options, *goal, f"-DoutputDirectory={fetched}"], check=True)
        shutil.rmtree(HADOOP_HOME, ignore_errors=True)
        for pattern, name in JAR_FOLDERS.items():
            folder = HADOOP_HOME / "share/hadoop" / name
            folder.mkdir(parents=True, exist_ok=True)
            for jar in sorted(Path(fetched).glob(pattern)):
                jar.move_into(folder)


def _update(path: Path, text: str) -> Path:
    """Leaves an unchanged file alone, since a running lab may be reading it."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return path


def _tool(name: str) -> str:
    if path := shutil.which(name):
        return path
    raise Missing(f"{name} is not on the PATH")
