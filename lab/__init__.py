"""Real servers for the tests, on loopback: see docs/lab.md.

    with Hadoop() as hadoop:
        hadoop.run("fs", "-put", "book.txt", "book.txt")
        subprocess.run(["hadoop", "fs", "-ls"], env=os.environ | hadoop.env)

Each service has its own temporary `folder` and free ports, and ends with its `with` block or with
the process that started it. It raises `Missing` when something it needs is not installed.
`lab.fixtures` offers each as a pytest fixture.
"""

from lab.clouds import Clouds
from lab.dask import Dask
from lab.hadoop import Hadoop, HadoopClient
from lab.rabbitmq import RabbitMQ
from lab.s3 import S3
from lab.service import Missing, Service
from lab.spark import Spark
from lab.sshd import Sshd

__all__ = [
    "S3",
    "Clouds",
    "Dask",
    "Hadoop",
    "HadoopClient",
    "Missing",
    "RabbitMQ",
    "Service",
    "Spark",
    "Sshd",
]
