"""Brings the systems' objects to one shape, so that their values meet in the vote."""
