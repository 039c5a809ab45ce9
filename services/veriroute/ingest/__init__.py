"""Reads documents and reports, and releases a snapshot of each document."""
