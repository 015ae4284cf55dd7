"""The HTTP API, the dashboard and self-contained reports."""
