"""Fitting a whole model, and comparing models."""
