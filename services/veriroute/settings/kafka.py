from typing import Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, SecretStr, field_validator

from veriroute.settings.base import Duration, RelativePath, Section


class KafkaSettings(Section):
    bootstrap_servers: str = "127.0.0.1:9092"
    """Brokers, separated by commas."""
    prefix: str = Field("veriroute.", pattern=r"^[A-Za-z0-9._-]{0,100}$")
    """Starts the name of every topic, consumer group and Redis key."""
    partitions: int = Field(4, ge=1)
    """Shards of the topics keyed by document. Fixed once the topics exist."""
    retention: Duration = 3600.0
    """How long a message is kept once read. A deleted document leaves Kafka within twice this."""
    session_timeout: Duration = 10.0
    """How long a silent worker keeps its shards. Brokers allow no less than 6s by default."""
    timeout: Duration = 60.0
    """How long Kafka may be unreachable before a command or service stops."""
    max_message_bytes: int | None = Field(None, ge=100_000, le=1 << 30)
    """The topics' `max.message.bytes`, which applies after compression. Unset, a new topic takes
    8 MiB, which managed Kafka allows, and one that exists keeps its own."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """As the brokers' listener has it."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """How `username` and `password` are checked."""
    private_network: bool = False
    """Nobody else can listen between here and the brokers, so a plain login needs no warning."""
    username: str | None = None
    """The SASL user."""
    password: SecretStr | None = Field(None, exclude=True)
    """The SASL password. Set it in the environment."""
    password_file: RelativePath | None = None
    """A file that holds it, read if `password` is unset."""
    ca_file: RelativePath | None = None
    """The authorities that sign the brokers' certificates, in PEM. Unset, the system's."""
    cert_file: RelativePath | None = None
    """A client certificate in PEM, for mutual TLS."""
    key_file: RelativePath | None = None
    """Its private key, unless `cert_file` holds that too."""
    key_password: SecretStr | None = Field(None, exclude=True)
    """The private key's password."""

    @property
    def servers(self) -> list[str]:
        return [server.strip() for server in self.bootstrap_servers.split(",")]


class RedisSettings(Section):
    url: str = Field("redis://127.0.0.1:6379/0", pattern=r"^(rediss?|unix)://")
    """Where state is kept. `rediss://` turns TLS on."""
    username: str | None = None
    """An ACL user."""
    password: SecretStr | None = Field(None, exclude=True)
    """Its password. Set it in the environment."""
    password_file: RelativePath | None = None
    """A file that holds it, read if `password` is unset."""
    ca_file: RelativePath | None = None
    """The authorities that sign the server's certificate, in PEM. Unset, the system's."""
    cert_file: RelativePath | None = None
    """A client certificate in PEM, for mutual TLS."""
    key_file: RelativePath | None = None
    """Its private key."""
    timeout: Duration = 60.0
    """How long Redis may be unreachable before a command or service stops."""

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.password or "password" in parse_qs(parts.query):
            raise ValueError("the URL is saved and logged; use VERIROUTE_REDIS__PASSWORD instead")
        return url
