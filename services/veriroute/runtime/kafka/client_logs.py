"""The Kafka libraries' warnings, as structured logs."""

import logging
import math

import structlog

from veriroute.settings.kafka import KafkaSettings

_LIBRARIES = ("aiokafka", "faust", "mode")
_REPEAT_SECONDS = 30.0

log = structlog.get_logger()


class _Relay(logging.Handler):
    """While a broker is down they complain fifty times a second, so repeats are dropped."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self._logged_at: dict[tuple[str, int], float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        place = record.pathname, record.lineno
        if record.created - self._logged_at.get(place, -math.inf) >= _REPEAT_SECONDS:
            self._logged_at[place] = record.created
            log.warning(record.getMessage(), library=record.name)


def relay_client_logs(settings: KafkaSettings) -> None:
    relay = _Relay()
    if settings.private_network:
        relay.addFilter(lambda record: "password in the clear" not in record.getMessage())
    for library in _LIBRARIES:
        logging.getLogger(library).handlers = [relay]
