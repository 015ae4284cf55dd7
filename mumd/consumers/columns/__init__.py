"""Which column of a table, or field of a JSON record, holds what."""
