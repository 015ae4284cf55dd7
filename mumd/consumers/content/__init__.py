"""From a path to blocks of whole records: folders, archives, compression, encodings."""
