"""Live topic profiles of everyone on a stream of short posts."""
