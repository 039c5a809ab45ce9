"""Three Kafka brokers on loopback, set as docs/kafka.md asks of your own cluster."""

import subprocess
from contextlib import suppress

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from tests.support.kafka_server import JAVA, fetch_jars
from tests.support.processes import Process, eventually, free_port

_SETTINGS = """
process.roles=broker,controller
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
default.replication.factor=3
min.insync.replicas=2
auto.create.topics.enable=false
offsets.topic.num.partitions=3
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.cleaner.dedupe.buffer.size=4194304
log.index.size.max.bytes=262144
"""


class ThreeBrokers:
    """Each is a controller too. `start` and `kill` act on all, and `brokers` has each by its id."""

    def __init__(self, folder):
        clients, controllers = (
            {node: f"127.0.0.1:{free_port()}" for node in (1, 2, 3)} for _ in range(2)
        )
        self.address = ",".join(clients.values())
        self.brokers = {}
        voters = ",".join(f"{node}@{address}" for node, address in controllers.items())
        fetch_jars()
        folder.mkdir()
        for node, address in clients.items():
            file = folder / f"{node}.properties"
            file.write_text(
                f"node.id={node}\nlog.dirs={folder}/{node}\ncontroller.quorum.voters={voters}\n"
                f"listeners=PLAINTEXT://{address},CONTROLLER://{controllers[node]}\n"
                f"advertised.listeners=PLAINTEXT://{address}{_SETTINGS}"
            )
            storage = ["kafka.tools.StorageTool", "format", "-t", "dmVyaXJvdXRlLXRlc3RzMw"]
            subprocess.run([*JAVA, *storage, "-c", file], check=True, capture_output=True)
            self.brokers[node] = Process([*JAVA, "kafka.Kafka", file], folder / f"{node}.log")

    def start(self):
        for broker in self.brokers.values():
            broker.start()
        self._eventually(lambda admin: len(admin.describe_cluster()["brokers"]) == 3, "3 brokers")

    def kill(self):
        for broker in self.brokers.values():
            broker.kill()

    def leaders(self, in_sync):
        """The leader of each partition, once all have one and just so many replicas in sync."""

        def settled(admin):
            partitions = [part for topic in admin.describe_topics() for part in topic["partitions"]]
            if all(p["leader_id"] > 0 and len(p["isr_nodes"]) == in_sync for p in partitions):
                return [part["leader_id"] for part in partitions]
            return None

        return self._eventually(settled, f"{in_sync} replicas in sync")

    def _eventually(self, question, what):
        def ask():
            options = {"bootstrap_timeout_ms": 2000, "request_timeout_ms": 5000}
            with (
                suppress(KafkaError),
                KafkaAdminClient(bootstrap_servers=self.address.split(","), **options) as admin,
            ):
                return question(admin)

        return eventually(ask, what, 300, every=1)
