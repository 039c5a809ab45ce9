import ssl
from typing import Any, Literal
from urllib.parse import parse_qs, urlsplit

from pydantic import Field, SecretStr, field_validator

from veriroute.errors import VerirouteError
from veriroute.settings.base import Duration, RelativePath, Section


class KafkaSettings(Section):
    bootstrap_servers: str = "127.0.0.1:9092"
    """Brokers, separated by commas."""
    prefix: str = Field("veriroute.", pattern=r"^[A-Za-z0-9._-]{0,100}$")
    """Starts the name of every topic, consumer group and Redis key."""
    partitions: int = Field(4, ge=1)
    """Shards of the topics keyed by document. Fixed once the topics exist."""
    retention: Duration = 7 * 86400.0
    """How long a message is kept once it has been read. Unread input and verdicts never expire."""
    session_timeout: Duration = 10.0
    """How long a silent worker keeps its shards. Brokers allow no less than 6s by default."""
    timeout: Duration = 60.0
    """How long Kafka may be unreachable before a command or service stops."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """As the brokers' listener has it."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """How `username` and `password` are checked."""
    username: str | None = None
    """The SASL user."""
    password: SecretStr | None = Field(None, exclude=True)
    """The SASL password. Set it in the environment."""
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

    def client_options(self) -> dict[str, Any]:
        """How to reach the brokers, as arguments to any kafka-python client."""
        options: dict[str, Any] = {
            "bootstrap_servers": self.servers,
            "bootstrap_timeout_ms": int(self.timeout * 1000),
            "reconnect_backoff_max_ms": 1000,
            "security_protocol": self.security_protocol,
            "ssl_context": self.ssl_context(),
        }
        if login := self.login():
            options["sasl_mechanism"] = self.sasl_mechanism
            options["sasl_plain_username"], options["sasl_plain_password"] = login
        return options

    def login(self) -> tuple[str, str] | None:
        if not self.security_protocol.startswith("SASL"):
            if self.username or self.password:
                raise VerirouteError('kafka.username needs security_protocol = "SASL_SSL"')
            return None
        if not (self.username and self.password):
            raise VerirouteError("SASL needs kafka.username and VERIROUTE_KAFKA__PASSWORD")
        return self.username, self.password.get_secret_value()

    def ssl_context(self) -> ssl.SSLContext | None:
        if not self.security_protocol.endswith("SSL"):
            if self.ca_file or self.cert_file:
                raise VerirouteError(
                    'kafka certificates need security_protocol = "SSL" or "SASL_SSL"'
                )
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            if self.cert_file:
                password = self.key_password.get_secret_value() if self.key_password else ""
                context.load_cert_chain(self.cert_file, self.key_file, password)
        except OSError as error:
            raise VerirouteError(f"kafka.ca_file, cert_file or key_file: {error}") from error
        return context


class RedisSettings(Section):
    url: str = Field("redis://127.0.0.1:6379/0", pattern=r"^(rediss?|unix)://")
    """Where state is kept. `rediss://` turns TLS on."""
    username: str | None = None
    """An ACL user."""
    password: SecretStr | None = Field(None, exclude=True)
    """Its password. Set it in the environment."""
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
