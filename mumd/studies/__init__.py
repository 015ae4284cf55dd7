"""The two papers' analyses of a whole archive, with hindsight."""
