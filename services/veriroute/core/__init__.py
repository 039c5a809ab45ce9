"""The methods, as plain functions: no I/O, clock or service."""
