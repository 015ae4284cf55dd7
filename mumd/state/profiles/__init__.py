"""Stored profiles: their codec, post records, names, update and erasure."""
