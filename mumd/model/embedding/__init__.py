"""Word vectors, their retraining, and the vectors of posts."""
