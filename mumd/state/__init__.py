"""Everything kept in Redis: its layout, the commit, the readers and the embedded server."""
