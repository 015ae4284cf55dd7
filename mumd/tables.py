"""Writes CSV in which users' text stays text."""

from typing import IO

import polars as pl


def write_csv(table: pl.DataFrame, file: IO[bytes], header: bool = True) -> None:
    """A cell that a spreadsheet would run as a formula gets an apostrophe in front."""
    table = table.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1"))
    table.write_csv(file, include_header=header, datetime_format="%Y-%m-%dT%H:%M:%SZ")
