"""Tokens, embedding, topics, stories and groups. Arrays in and out, no I/O."""
