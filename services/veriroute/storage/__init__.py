"""Bulky data in a folder or an object store: text, features and models."""
