"""Runs the services: embedded on SQLite, or on Kafka with Redis."""
