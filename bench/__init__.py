"""Benchmarks. Run each from the checkout, as `uv run python -m bench.NAME --help`."""
