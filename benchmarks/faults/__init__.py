"""Faults on a Kafka deployment under load, and a checker of what was recorded."""
