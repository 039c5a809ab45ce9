"""Owns facts: turns priors and verdicts into outcomes."""
