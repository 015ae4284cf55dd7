"""Stories: clusters of posts on one event, found in one pass."""
