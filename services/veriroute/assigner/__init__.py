"""Owns tasks and capacity: who is asked what, under which lease."""
