from pydantic import Field

from veriroute.settings.base import Section


class KafkaSettings(Section):
    bootstrap_servers: str = "127.0.0.1:9092"
    """Brokers, separated by commas."""
    partitions: int = Field(4, ge=1)
    """Shards of the topics keyed by document. Fixed once the topics exist."""


class RedisSettings(Section):
    url: str = "redis://127.0.0.1:6379/0"
    """Where state is kept."""
