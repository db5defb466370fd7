"""A class-data archive for Hadoop. A small job spends most of its time loading classes, once in
each of its JVMs; with the archive they are mapped, already parsed and verified."""

import subprocess
import tempfile
from pathlib import Path

from lab.hadoop import CLASS_ARCHIVE, JARS, Hadoop
from lab.java import QUICK_START, java_home


def is_usable() -> bool:
    """The JVM refuses an archive that was made from other jars or by another JDK."""
    check = _java("-Xshare:on", f"-XX:SharedArchiveFile={CLASS_ARCHIVE}", "-version")
    return subprocess.run(check, capture_output=True).returncode == 0


def build() -> None:
    """Archives every class that the daemons, the commands and one real job load."""
    with tempfile.TemporaryDirectory(dir=CLASS_ARCHIVE.parent) as scratch:
        with Hadoop(f"{QUICK_START} -XX:DumpLoadedClassList={scratch}/%p.loaded") as hadoop:
            hadoop.run("fs", "-put", "-", "in", input=b"word\n")
            job = ["-D", "mapreduce.job.maps=1", "-input", "in", "-output", "out"]
            hadoop.run("jar", hadoop.streaming_jar, *job, "-mapper", "cat", "-reducer", "cat")
        # Ids are private to each list, and only the classes of custom loaders need them.
        classes = dict.fromkeys(
            line.partition(" id: ")[0]
            for loaded in Path(scratch).glob("*.loaded")
            for line in loaded.read_text().splitlines()
            if " source: " not in line
        )
        merged, archive = Path(scratch, "classes"), Path(scratch, "archive")
        merged.write_text("\n".join(classes) + "\n")
        files = [f"-XX:SharedClassListFile={merged}", f"-XX:SharedArchiveFile={archive}"]
        subprocess.run(_java("-Xshare:dump", *files), stdout=subprocess.DEVNULL, check=True)
        archive.replace(CLASS_ARCHIVE)


def _java(*options: str) -> list[str]:
    return [str(java_home() / "bin/java"), "-cp", JARS, *options]


if __name__ == "__main__":
    build()
