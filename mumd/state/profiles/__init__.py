"""Stored profiles: their codec, update, names and erasure."""
