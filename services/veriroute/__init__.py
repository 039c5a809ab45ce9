"""Fuse disagreeing extractors into facts, and verify where it buys the most."""
