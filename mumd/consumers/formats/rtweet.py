"""The CSV of R's rtweet, which puts an x before each id to keep spreadsheets from rounding it."""

import polars as pl

from mumd.consumers.formats.base import TABLE_FORMATS, TableFormat

TABLE_FORMATS.append(
    TableFormat(
        "rtweet",
        signature=frozenset({"statusid", "userid", "screenname", "text"}),
        values={role: pl.col(role).str.replace(r"^x(\d+)$", "$1") for role in ("id", "user")},
        escaped=True,
    )
)
