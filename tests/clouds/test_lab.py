import subprocess
import sys
import time
from pathlib import Path

from lab.service import LAB, listening

OWNER = """
import lab, sys
with lab.Sshd() as sshd:
    print(sshd.folder, sshd.port, flush=True)
    sys.stdin.read()
"""


def test_nothing_outlives_a_killed_test_run(sshd):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], cwd=LAB.parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        folder, port = owner.stdout.readline().decode().split()
        assert listening(int(port))
        owner.kill()
    deadline = time.monotonic() + 30
    while Path(folder).exists():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert not listening(int(port))
    assert subprocess.check_output([*sshd.command, "echo", "still here"]) == b"still here\n"


def test_streaming_runs_this_python_on_yarn_over_hdfs(hadoop):
    hadoop.run("fs", "-put", "-", "lab-in", input=b"python\n")
    job = ["-D", "mapreduce.job.name=lab", "-D", "mapreduce.job.maps=1", "-input", "lab-in"]
    steps = ["-output", "lab-out", "-mapper", "xargs which", "-reducer", "uniq -c"]
    hadoop.run("jar", hadoop.streaming_jar, *job, *steps)
    output = hadoop.run("fs", "-cat", f"{hadoop.hdfs_url}/user/{hadoop.user}/lab-out/part-*")
    assert output.stdout.decode().split() == ["1", str(Path(sys.executable).with_name("python"))]
    assert "lab" in [application["name"] for application in hadoop.applications()]
