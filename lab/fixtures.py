"""One session-scoped pytest fixture for each service."""

import os
from collections.abc import Iterator

import pytest

from lab import S3, Dask, Hadoop, HadoopClient, Missing, RabbitMQ, Service, Spark, Sshd

__all__ = ["dask", "hadoop", "hadoop_client", "rabbitmq", "s3", "spark", "sshd"]


def _fixture(name: str, kind: type[Service]) -> object:
    @pytest.fixture(scope="session", name=name)
    def running() -> Iterator[Service]:
        try:
            with kind() as service:
                yield service
        except Missing as missing:
            if os.environ.get("CI") == "true":
                raise
            pytest.skip(str(missing))

    return running


dask = _fixture("dask", Dask)
hadoop = _fixture("hadoop", Hadoop)
hadoop_client = _fixture("hadoop_client", HadoopClient)
rabbitmq = _fixture("rabbitmq", RabbitMQ)
s3 = _fixture("s3", S3)
spark = _fixture("spark", Spark)
sshd = _fixture("sshd", Sshd)
