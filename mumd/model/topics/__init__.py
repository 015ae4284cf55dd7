"""The lasting interests over which profiles are kept, learned from the stream."""
