"""The Kafka runtime: messages in Apache Kafka, state in Redis, and Faust workers."""

from importlib.util import find_spec

from veriroute.errors import VerirouteError

if not all(map(find_spec, ("faust", "kafka", "redis"))):
    raise VerirouteError('the Kafka runtime needs the `kafka` extra: pip install ".[kafka]"')
