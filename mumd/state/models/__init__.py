"""The published model and its views."""
