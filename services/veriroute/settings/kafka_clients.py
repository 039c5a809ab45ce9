"""The Kafka settings as a client takes them."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka.errors import KafkaError

from veriroute.errors import VerirouteError
from veriroute.settings.kafka import KafkaSettings, RedisSettings


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """How to reach the brokers, as arguments to any kafka-python client."""
    options: dict[str, Any] = {
        "bootstrap_servers": settings.servers,
        "bootstrap_timeout_ms": int(settings.timeout * 1000),
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": settings.security_protocol,
        "ssl_context": ssl_context_of(settings),
    }
    if login := login_of(settings):
        options["sasl_mechanism"] = settings.sasl_mechanism
        options["sasl_plain_username"], options["sasl_plain_password"] = login
    return options


@contextmanager
def naming_brokers(settings: KafkaSettings) -> Iterator[None]:
    """Turns a client's errors into ours."""
    try:
        yield
    except (KafkaError, OSError) as error:
        cause = f"Kafka at {settings.bootstrap_servers}: {error}"
        if "Unable to bootstrap" in cause:  # kafka-python says no more of a refused login
            login = f"the login of {settings.username}" if settings.username else "no login"
            cause += f". It is down, or refuses a client with {login}; see `veriroute credential`"
        raise VerirouteError(cause) from error


def login_of(settings: KafkaSettings) -> tuple[str, str] | None:
    if not settings.security_protocol.startswith("SASL"):
        if settings.username or settings.password or settings.password_file:
            raise VerirouteError('kafka.username needs security_protocol = "SASL_SSL"')
        return None
    if not (settings.username and (password := password_of(settings))):
        raise VerirouteError("SASL needs kafka.username and VERIROUTE_KAFKA__PASSWORD")
    return settings.username, password


def password_of(settings: KafkaSettings | RedisSettings) -> str | None:
    if settings.password:
        return settings.password.get_secret_value()
    if settings.password_file is None:
        return None
    try:
        return settings.password_file.read_text("utf-8").rstrip("\r\n")
    except OSError as error:
        raise VerirouteError(f"password_file: {error}") from error
    except UnicodeDecodeError:  # not chained, since it holds the file's bytes
        raise VerirouteError(f"password_file: {settings.password_file} is not UTF-8") from None


def ssl_context_of(settings: KafkaSettings) -> ssl.SSLContext | None:
    if not settings.security_protocol.endswith("SSL"):
        if settings.ca_file or settings.cert_file:
            raise VerirouteError('kafka certificates need security_protocol = "SSL" or "SASL_SSL"')
        return None
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.cert_file:
            password = settings.key_password.get_secret_value() if settings.key_password else ""
            context.load_cert_chain(settings.cert_file, settings.key_file, password)
    except OSError as error:
        raise VerirouteError(f"kafka.ca_file, cert_file or key_file: {error}") from error
    return context
