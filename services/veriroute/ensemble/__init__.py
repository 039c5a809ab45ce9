"""Votes become candidates, each with a calibrated probability of being true."""
