"""From bytes to records: folders, archives, compression and encodings."""
