"""Which topics a deployment has, and how each is configured."""

from collections.abc import Mapping

from veriroute.messages.candidates import Fused, Labels, Scored, Snapshot
from veriroute.messages.documents import ReadyDocument
from veriroute.messages.doubts import Doubts
from veriroute.messages.facts import Facts
from veriroute.messages.records import RECORDS, DeadLetter
from veriroute.messages.tasks import Grant, Offer, Verdict
from veriroute.settings import Settings
from veriroute.settings.kafka import KafkaSettings

MANAGED_MESSAGE_BYTES = 8 << 20  # the most that MSK Serverless and Confluent Cloud allow

OUTPUTS = (Facts.TOPIC, ReadyDocument.TOPIC)  # compacted to each document's last message
_FOREVER = {"retention.ms": "-1", "retention.bytes": "-1"}


def topics_of(settings: Settings) -> list[str]:
    shared = (Snapshot, Fused, Scored, Doubts, Labels, Facts, ReadyDocument, DeadLetter)
    own = [kind.topic_of(agent) for agent in settings.agents for kind in (Offer, Grant, Verdict)]
    return [RECORDS, *(kind.TOPIC for kind in shared), *own]


def is_notice(topic: str) -> bool:
    """Offers and grants only tell of tasks, which the assigner's state holds."""
    return topic.partition(".")[0] in (Offer.TOPIC, Grant.TOPIC)


def topic_config(topic: str, settings: KafkaSettings, brokers: int) -> dict[str, str]:
    """What a topic is created with. Its time limits follow, since managed Kafka may refuse them."""
    config = {
        **_FOREVER,
        **_safeguards(topic),
        "max.message.bytes": str(settings.max_message_bytes or MANAGED_MESSAGE_BYTES),
        "message.timestamp.type": "LogAppendTime",
    }
    if is_notice(topic):
        config["retention.ms"] = _milliseconds(settings.retention)
    if brokers == 1:
        # With no replica, only the disk keeps an acknowledged message through a power cut.
        config["flush.messages"] = "1"
    return config


def time_limits(topic: str, retention: float) -> dict[str, str]:
    """Brokers compact and remove only closed segments, and only once their last record may go.

    With segments of half the retention, there is time for that within twice the retention.
    """
    limits = {"segment.ms": retention / 2}
    if topic in OUTPUTS:
        limits["max.compaction.lag.ms"] = retention
    if is_notice(topic):
        limits["retention.ms"] = retention
    return {key: _milliseconds(seconds) for key, seconds in limits.items()}


def unsafe_in(topic: str, config: Mapping[str, str]) -> list[str]:
    """What a topic that was made by hand has to change, or it may drop unread messages."""
    return [
        f"{key}={needed} (it has {config[key]})"
        for key, needed in _safeguards(topic).items()
        if config.get(key, needed) != needed
    ]


def _safeguards(topic: str) -> dict[str, str]:
    """Nothing that a service has yet to read expires: its reader trims the topic instead."""
    if topic in OUTPUTS:
        return {"cleanup.policy": "compact"}
    return {"cleanup.policy": "delete"} | ({} if is_notice(topic) else _FOREVER)


def _milliseconds(seconds: float) -> str:
    return str(int(seconds * 1000))
