"""From records to posts: recognition, columns, times and filters."""
