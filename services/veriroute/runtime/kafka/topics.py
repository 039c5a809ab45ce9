"""Which topics a deployment has, and how each is configured."""

from veriroute.messages.candidates import Doubts, Fused, Labels, Scored, Snapshot
from veriroute.messages.facts import Facts
from veriroute.messages.records import RECORDS, DeadLetter
from veriroute.messages.tasks import Grant, Offer, Verdict
from veriroute.runtime.kafka.wire import MAX_MESSAGE_BYTES
from veriroute.settings import Settings

# A batch is a message, its key and headers, and whatever compression adds to random bytes.
MAX_BATCH_BYTES = MAX_MESSAGE_BYTES + (2 << 20)


def topics_of(settings: Settings) -> list[str]:
    shared = (Snapshot, Fused, Scored, Doubts, Labels, Facts, DeadLetter)
    own = [kind.topic_of(agent) for agent in settings.agents for kind in (Offer, Grant, Verdict)]
    return [RECORDS, *(kind.TOPIC for kind in shared), *own]


def is_notice(topic: str) -> bool:
    """Offers and grants only tell of tasks, which the assigner's state holds."""
    return topic.partition(".")[0] in (Offer.TOPIC, Grant.TOPIC)


def topic_config(topic: str, retention: float, brokers: int) -> dict[str, str]:
    """Nothing that a service has yet to read expires: its reader trims the topic instead."""
    config = {
        "cleanup.policy": "compact" if topic == Facts.TOPIC else "delete",
        "retention.ms": "-1",
        "retention.bytes": "-1",
        "max.message.bytes": str(MAX_BATCH_BYTES),
        "message.timestamp.type": "LogAppendTime",
    }
    milliseconds = str(int(retention * 1000))
    # Brokers compact and remove only closed segments.
    config["segment.ms"] = milliseconds
    if topic == Facts.TOPIC:
        config["max.compaction.lag.ms"] = milliseconds
    if is_notice(topic):
        config["retention.ms"] = milliseconds
    if brokers == 1:
        # With no replica, only the disk keeps an acknowledged message through a power cut.
        config["flush.messages"] = "1"
    return config
