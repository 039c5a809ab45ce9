"""Kafka and Redis as docker-compose.yml configures them, as processes on loopback."""

import os
import re
import subprocess
from contextlib import contextmanager

import yaml

from tests.support.kafka_server import JAVA, fetch_jars
from tests.support.processes import ROOT, Process, free_port, listens, require, running
from veriroute.cli.compose import make_passwords
from veriroute.settings.kafka import KafkaSettings

COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def localised(text, replacements):
    """The file's text with no variable set, and with this machine's paths and addresses."""
    text = re.sub(r"(?<!\$)\$\{\w+:-([^}]*)\}", r"\1", text).replace("$$", "$")
    return re.sub("|".join(map(re.escape, replacements)), lambda m: replacements[m[0]], text)


def _login(server, secrets):
    lines = localised((ROOT / f"deploy/{server}.env").read_text(), {"/secrets": str(secrets)})
    return dict(line.split("=", 1) for line in lines.splitlines() if not line.startswith("#"))


class ComposeKafka(Process):
    """`address` is the services' listener, `published` the host's, `checked` the health check's.

    As in the image, Kafka's own wrapper turns the variables into properties and formats the data.
    """

    def __init__(self, folder, secrets, service=COMPOSE["kafka"]):
        self.data, self.login = folder / "data", _login("kafka", secrets)
        self._config, self._service = folder / "config", service
        self.address, self.published, local, controller = (
            f"127.0.0.1:{free_port()}" for _ in range(4)
        )
        self._local = {
            "kafka:19092": self.address,
            "//:19092": f"//{self.address}",
            "127.0.0.1:9092": self.published,
            "//:9092": f"//{self.published}",
            "127.0.0.1:9093": controller,
            "127.0.0.1:9094": local,
            "/var/lib/kafka/data": str(self.data),
            "/secrets": str(secrets),
        }
        self.checked = localised(service["healthcheck"]["test"][-1], self._local)
        properties = self._config / "server.properties"
        super().__init__([*JAVA, "kafka.Kafka", properties], folder / "kafka.log")

    def start(self):
        require("java", "openjdk-17-jre-headless")
        fetch_jars()
        self._config.mkdir(parents=True, exist_ok=True)
        own = {k: localised(v, self._local) for k, v in self._service["environment"].items()}
        own |= {
            "CLUSTER_ID": "dmVyaXJvdXRlLXRlc3RzMQ",  # the image has one of its own
            "KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS": "1",  # these three only save time
            "KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS": "1",
            "KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS": "1000",
        }
        folders = ["-D", "/nonexistent", "-M", "/nonexistent", "-F", self._config]
        command = [*JAVA, "kafka.docker.KafkaDockerWrapper", "setup", *folders]
        done = subprocess.run(command, env=os.environ | own, capture_output=True, text=True)
        if done.returncode and "already formatted" not in done.stdout + done.stderr:
            raise ChildProcessError(done.stdout + done.stderr)
        super().start()
        # A listener opens once the broker has registered, and its authorizer has read the ACLs.
        ports = [int(address.partition(":")[2]) for address in (self.address, self.published)]
        self.wait_until(lambda: all(map(listens, ports)), "Kafka to listen")
        return self

    def settings_for(self, printed, **others):
        """Those of a client on the host that was handed what `credential create` printed."""
        pairs = (line.removeprefix("VERIROUTE_KAFKA__").split("=") for line in printed.splitlines())
        login = {key.lower(): value for key, value in pairs}
        return KafkaSettings(bootstrap_servers=self.published, **login, **others)


class ComposeRedis(Process):
    def __init__(self, folder, secrets, service=COMPOSE["redis"]):
        self.port, self.data = free_port(), folder / "data"
        self.url, self.login = f"redis://127.0.0.1:{self.port}/0", _login("redis", secrets)
        local = {"/secrets": str(secrets), "redis-cli": f"redis-cli -p {self.port}"}
        self._check = localised(service["healthcheck"]["test"][1], local)
        command = [localised(part, local) for part in service["command"]]
        flags = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.data]
        super().__init__([*command, *flags], folder / "redis.log")

    def start(self):
        require("redis-server", "redis-server")
        self.data.mkdir(parents=True, exist_ok=True)
        super().start()
        self.wait_until(self._is_healthy, "Redis's health check")
        return self

    def _is_healthy(self):
        return subprocess.run(["sh", "-c", self._check], capture_output=True).returncode == 0


@contextmanager
def compose_servers(folder):
    """Both, with their volumes under `folder`, after the passwords that `setup` makes."""
    secrets = folder / "secrets"
    secrets.mkdir(parents=True, exist_ok=True)
    make_passwords(secrets)
    with (
        running(ComposeKafka(folder / "kafka", secrets)) as kafka,
        running(ComposeRedis(folder / "redis", secrets)) as redis,
    ):
        yield kafka, redis
