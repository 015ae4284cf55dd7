"""Change over time: the timeline, trends and drift."""
