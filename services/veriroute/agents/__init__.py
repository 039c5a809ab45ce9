"""Verifiers: the built-in agents, and clients for writing your own."""
