"""Whole documents: how likely one is to be wholly right, and when it may be used."""
