"""The loop from a source to a commit, and the work that runs beside it."""
