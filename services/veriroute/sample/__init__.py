"""Starter data folders: an empty one, and a seeded synthetic sample."""
