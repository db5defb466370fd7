"""An S3 server, SeaweedFS, with a bucket for each cloud and one for output."""

import secrets
from pathlib import Path
from urllib.request import Request

from lab.service import CLOUDS, HOST, INSTALLED, Service, http, listening, require

SEAWEEDFS = INSTALLED / "seaweedfs"
WEED = SEAWEEDFS / "bin/weed"


class S3(Service):
    """`env` holds the endpoint and the static credentials, under the names that AWS uses."""

    buckets = (*(f"cloud-{cloud}" for cloud in CLOUDS), "output")
    region = "us-east-1"
    access_key = "lab"
    secret_key: str
    endpoint: str

    @property
    def options(self) -> dict[str, str]:
        """The same, as a cloud's `store_options`."""
        return {
            "endpoint": self.endpoint,
            "access_key_id": self.access_key,
            "secret_access_key": self.secret_key,
            "region": self.region,
            "allow_http": "true",
        }

    def _start(self) -> None:
        require(WEED, "run `python -m lab install s3`, which needs micromamba")
        ports = {part: self._port() for part in ("master", "volume", "filer", "s3")}
        grpc_ports = {part: self._port() for part in ports}
        for part, port in grpc_ports.items():
            # No option moves these sockets into the lab's folder.
            socket = Path(f"/tmp/seaweedfs-{part}-grpc-{port}.sock")
            self._cleanup.callback(socket.unlink, missing_ok=True)
        self.endpoint = f"http://{HOST}:{ports['s3']}"
        self.secret_key = secrets.token_hex(16)
        # The server takes its one identity from the same variables.
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_REGION": self.region,
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        options = {
            "dir": self.folder,
            "ip": HOST,
            "filer": "true",
            "s3": "true",
            **{f"{part}.port": port for part, port in ports.items()},
            **{f"{part}.port.grpc": port for part, port in grpc_ports.items()},
            "master.telemetry": "false",
            "volume.max": 100,
            "volume.minFreeSpace": 0,
            "filer.localSocket": self.folder / "filer.sock",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.iam": "false",
            "s3.port.iceberg": 0,
        }
        flags = (f"-{name}={value}" for name, value in options.items())
        self._spawn("weed", WEED, f"-logdir={self.folder}", "server", *flags)
        self._wait_until(lambda: listening(ports["s3"]))
        master, filer = (f"http://{HOST}:{ports[part]}" for part in ("master", "filer"))
        for bucket in self.buckets:
            # A bucket is a folder of the filer's, which takes unsigned requests.
            http.open(Request(f"{filer}/buckets/{bucket}/", method="POST"), timeout=60).close()
            # This waits out the 15 seconds in which a new master would refuse writes.
            http.open(f"{master}/vol/grow?collection={bucket}&count=1", timeout=60).close()
