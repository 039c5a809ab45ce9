"""One Apache Kafka broker in KRaft mode on loopback, run from the jars on Maven Central."""

import secrets
import subprocess

from filelock import FileLock

from tests.support.certificate import Certificate
from tests.support.processes import ROOT, Process, free_port, listens, require

VERSION = "4.3.1"
JARS = ROOT / ".cache" / f"kafka-{VERSION}"

_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>veriroute</groupId><artifactId>test-broker</artifactId><version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId>
      <version>{VERSION}</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version>
    </dependency>
  </dependencies>
</project>
"""
JAVA = [
    *("java", "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{JARS}/libs/*"),
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
]


def fetch_jars():
    JARS.mkdir(parents=True, exist_ok=True)
    with FileLock(JARS / "lock"):
        if not (JARS / "libs").exists():
            require("mvn", "maven")
            (JARS / "pom.xml").write_text(_POM)
            goal = ["mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=draft"]
            subprocess.run(goal, cwd=JARS, check=True)
            (JARS / "draft").rename(JARS / "libs")


class KafkaServer(Process):
    """`address` is in plain text. `secure_address` needs TLS, and the user `agent` by SASL."""

    def __init__(self, folder):
        self.folder = folder
        self.data = folder / "data"
        self.address, self.secure_address, self._controller = (
            f"127.0.0.1:{free_port()}" for _ in range(3)
        )
        self.password = secrets.token_hex(8)
        self.certificate = None
        self._properties = folder / "server.properties"
        super().__init__([*JAVA, "kafka.Kafka", self._properties], folder / "kafka.log")

    def start(self):
        require("java", "openjdk-17-jre-headless")
        if self.certificate is None:
            fetch_jars()
            self._configure()
        if not self.data.exists():
            storage = ["kafka.tools.StorageTool", "format", "-t", "dmVyaXJvdXRlLXRlc3RzMQ"]
            scram = ["--add-scram", f"SCRAM-SHA-512=[name=agent,password={self.password}]"]
            command = [*JAVA, *storage, *scram, "-c", self._properties]
            subprocess.run(command, check=True, capture_output=True)
        super().start()
        self.wait_until(lambda: listens(int(self.address.partition(":")[2])), "Kafka to listen")
        self.wait_until(self._answers, "Kafka to answer")
        return self

    def _answers(self):
        from kafka import KafkaAdminClient
        from kafka.errors import KafkaError

        try:
            with KafkaAdminClient(
                bootstrap_servers=self.address, bootstrap_timeout_ms=1000
            ) as admin:
                return bool(admin.describe_cluster()["brokers"])
        except KafkaError:
            return False

    def _configure(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self.certificate = certificate = Certificate(self.folder)
        keystore = self.folder / "keystore.pem"
        keystore.write_text(certificate.key.read_text() + certificate.file.read_text())
        clients = f"PLAINTEXT://{self.address},SASL_SSL://{self.secure_address}"
        modules = "org.apache.kafka.common.security"
        properties = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self._controller}",
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{clients},CONTROLLER://{self._controller}",
            "advertised.listeners": clients,
            "listener.security.protocol.map": (
                "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT"
            ),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": keystore,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": certificate.file,
            "listener.name.sasl_ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": (
                f'{modules}.plain.PlainLoginModule required user_agent="{self.password}";'
            ),
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
                f"{modules}.scram.ScramLoginModule required;"
            ),
            "log.dirs": self.data,
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # A killed broker cannot register again until its old session has run out.
            "broker.session.timeout.ms": 6000,
            "broker.heartbeat.interval.ms": 1000,
            "log.cleaner.dedupe.buffer.size": 4 << 20,
            "log.cleaner.backoff.ms": 1000,
            "log.initial.task.delay.ms": 1000,
            "log.retention.check.interval.ms": 1000,
            "log.segment.delete.delay.ms": 500,
            "log.index.size.max.bytes": 256 << 10,
        }
        self._properties.write_text("".join(f"{k}={v}\n" for k, v in properties.items()))
