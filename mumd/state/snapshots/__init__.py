"""Snapshots of the model, and full backups."""
