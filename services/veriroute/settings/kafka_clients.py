"""The Kafka settings as a client takes them."""

import ssl
from typing import Any

from veriroute.errors import VerirouteError
from veriroute.settings.kafka import KafkaSettings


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


def login_of(settings: KafkaSettings) -> tuple[str, str] | None:
    if not settings.security_protocol.startswith("SASL"):
        if settings.username or settings.password:
            raise VerirouteError('kafka.username needs security_protocol = "SASL_SSL"')
        return None
    if not (settings.username and settings.password):
        raise VerirouteError("SASL needs kafka.username and VERIROUTE_KAFKA__PASSWORD")
    return settings.username, settings.password.get_secret_value()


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
