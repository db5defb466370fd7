"""The mapper of the Streaming job. Its one line of input is an assignment."""

import os
import sys
import threading
import time

from chrysaor.cloud.engines.mailbox import carry_out

_REPORTS = 3  # The descriptor that leads to Hadoop's reader of standard error.


def _keep_alive() -> None:
    """Hadoop ends a task that is silent for long."""
    try:
        while True:
            os.write(_REPORTS, b"reporter:status:running\n")
            time.sleep(1)
    except BrokenPipeError:  # The container's JVM is gone.
        os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_keep_alive, daemon=True).start()
    # These describe the job that carries the attempts, which no other cloud's attempts would see.
    for name in [name for name in os.environ if name.startswith(("map_", "mapred", "stream_"))]:
        del os.environ[name]
    carry_out(sys.stdin.buffer.read())
