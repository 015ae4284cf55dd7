"""Sources: they yield batches of posts, and the positions that those batches reach."""
