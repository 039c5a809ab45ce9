"""Agents who work by files: their tasks are claimed and answered for them, by commands."""
