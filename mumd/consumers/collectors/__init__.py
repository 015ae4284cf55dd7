"""Follows live services: Bluesky's Jetstream and X's filtered stream."""
