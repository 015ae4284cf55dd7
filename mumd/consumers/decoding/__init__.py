"""From records to posts: formats, columns, times and filters."""
