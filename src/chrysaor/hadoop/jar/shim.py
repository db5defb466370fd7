"""The Java part. It is compiled on the user's side at first use, and travels with each job."""

import io
import os
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

from chrysaor.digests import digest_of
from chrysaor.errors import UsageError
from chrysaor.home import home, write_atomically
from chrysaor.text import quoted

_SOURCES = sorted(Path(__file__).with_name("java").glob("*.java"))
_LOGGING = Path(__file__).with_name("java") / "log4j.properties"
# Hadoop's clusters run on JDK 17. Inline concatenation saves each JVM from linking its own.
_COMPILER_OPTIONS = ("--release", "17", "-proc:none", "-nowarn", "-XDstringConcat=inline")


def find_hadoop() -> Path:
    if not (found := _find("hadoop", "HADOOP_HOME")):
        raise UsageError("a jar needs the `hadoop` command: put it on PATH, or set HADOOP_HOME")
    return found


def environment_with(*paths: Path) -> dict[str, str]:
    class_path = filter(None, (*map(str, paths), os.environ.get("HADOOP_CLASSPATH")))
    return os.environ | {"HADOOP_CLASSPATH": os.pathsep.join(class_path)}


def compiled_shim() -> Path:
    hadoop = find_hadoop()
    key = digest_of([bytes(hadoop.resolve()), *map(Path.read_bytes, (*_SOURCES, _LOGGING))])
    shim = home("shims") / f"{key}.jar"
    if not shim.exists():
        write_atomically(shim, _compile(hadoop))
    return shim


def _compile(hadoop: Path) -> bytes:
    if not (javac := _find("javac", "JAVA_HOME")):
        raise UsageError("the first jar needs a JDK, 17 or later: put `javac` on PATH")
    class_path = _output_of(hadoop, "classpath").strip()
    with tempfile.TemporaryDirectory() as folder:
        _output_of(javac, *_COMPILER_OPTIONS, "-cp", class_path, "-d", folder, *_SOURCES)
        _LOGGING.copy_into(f"{folder}/chrysaor")
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as jar:
            for path in sorted(Path(folder).glob("*/*")):  # Undated, so always the same.
                jar.writestr(zipfile.ZipInfo(str(path.relative_to(folder))), path.read_bytes())
    return packed.getvalue()


def _find(program: str, home_variable: str) -> Path | None:
    folders = [f"{top}/bin"] if (top := os.environ.get(home_variable)) else []
    found = shutil.which(program, path=os.pathsep.join([*folders, *os.get_exec_path()]))
    return Path(found).absolute() if found else None


def _output_of(program: Path, *arguments: str | Path) -> str:
    ran = subprocess.run([program, *arguments], capture_output=True, text=True, errors="replace")
    if ran.returncode:
        raise UsageError(
            f"{program} could not build the Java shim, which needs Hadoop 3 and JDK 17 or later\n"
            + quoted(ran.stderr)
        )
    return ran.stdout
