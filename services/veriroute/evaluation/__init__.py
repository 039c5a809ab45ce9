"""Measures the methods on a data folder's gold."""
