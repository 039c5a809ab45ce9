"""Owns models: fits, compares and promotes them."""
