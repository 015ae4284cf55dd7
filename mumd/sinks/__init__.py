"""Where scored posts go besides Redis."""
