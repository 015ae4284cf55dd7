"""The Redis functions that read profiles, for programs in other languages."""
