"""SeaweedFS on loopback: a real S3-compatible server, with made-up keys."""

import json
import os

from tests.support.processes import Process, free_port, listens, require

KEYS = {"admin": ["Admin", "Read", "Write", "List"], "reader": ["Read", "List"]}


class S3Server(Process):
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        ports = {"s3.port": self.port, "s3.port.grpc": free_port(), "s3.port.iceberg": 0}
        for part in ("master", "volume", "filer"):
            ports |= {f"{part}.port": free_port(), f"{part}.port.grpc": free_port()}
        options = ports | {
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": folder,
            "s3.config": folder / "keys.json",
            "master.volumeSizeLimitMB": 64,
            "master.electionTimeout": "200ms",
            "master.telemetry": "false",
            "volume.minFreeSpace": "64MiB",
        }
        flags = [f"-{name}={value}" for name, value in options.items()]
        super().__init__(["weed", "server", "-s3", *flags], folder / "s3.log")

    def variables(self, key="admin"):
        """All that a client looks for, so that it asks no file or metadata service."""
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_ACCESS_KEY_ID": key,
            "AWS_SECRET_ACCESS_KEY": f"dummy-{key}",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    def start(self):
        require("weed", "none; conda-forge has seaweedfs")
        identities = [
            {
                "name": key,
                "actions": actions,
                "credentials": [{"accessKey": key, "secretKey": f"dummy-{key}"}],
            }
            for key, actions in KEYS.items()
        ]
        (self.folder / "keys.json").write_text(json.dumps({"identities": identities}))
        super().start()
        self.wait_until(lambda: listens(self.port), "SeaweedFS to listen")
        return self
