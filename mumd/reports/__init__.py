"""Self-contained HTML, for the dashboard and the studies."""
