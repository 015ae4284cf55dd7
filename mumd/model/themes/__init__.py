"""Themes: the level above topics, found by clustering or named by a user's codebook."""
