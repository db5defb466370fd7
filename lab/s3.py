"""An S3 server, SeaweedFS, with a bucket for each cloud and one for output."""

import json
import secrets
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

    def _start(self) -> None:
        require(WEED, "run `python -m lab install s3`, which needs micromamba")
        ports = {part: self._port() for part in ("master", "volume", "filer", "s3")}
        self.endpoint = f"http://{HOST}:{ports['s3']}"
        self.secret_key = secrets.token_hex(16)
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": self.access_key,
            "AWS_SECRET_ACCESS_KEY": self.secret_key,
            "AWS_REGION": self.region,
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        credentials = {"accessKey": self.access_key, "secretKey": self.secret_key}
        identity = {"name": "lab", "credentials": [credentials], "actions": ["Admin"]}
        options = {
            "dir": self.folder,
            "ip": HOST,
            "filer": "true",
            "s3": "true",
            **{f"{part}.port": port for part, port in ports.items()},
            **{f"{part}.port.grpc": self._port() for part in ports},
            "master.telemetry": "false",
            "master.electionTimeout": "200ms",
            "master.heartbeatInterval": "50ms",
            "volume.max": 100,
            "volume.minFreeSpace": 0,
            "filer.localSocket": self.folder / "filer.sock",
            "s3.localSocket": self.folder / "s3.sock",
            "s3.config": self._write("s3.json", json.dumps({"identities": [identity]})),
            "s3.iam": "false",
            "s3.port.iceberg": 0,
        }
        flags = (f"-{name}={value}" for name, value in options.items())
        self._spawn("weed", WEED, f"-logdir={self.folder}", "server", *flags)
        self._wait_until(lambda: listening(ports["s3"]))
        for bucket in self.buckets:
            # A bucket is a folder of the filer's, which takes unsigned requests.
            folder = f"http://{HOST}:{ports['filer']}/buckets/{bucket}/"
            http.open(Request(folder, method="POST"), timeout=30).close()
