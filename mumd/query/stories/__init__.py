"""Questions about stories, trends, the timeline and example posts."""
