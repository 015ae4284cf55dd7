"""The CSV of twarc-csv."""

import polars as pl

from mumd.consumers.formats.base import TABLE_FORMATS, TableFormat, column

TABLE_FORMATS.append(
    TableFormat(
        "twarc-csv",
        signature=frozenset({"id", "authorid", "authorusername", "conversationid", "text"}),
        values={
            "id": pl.coalesce(column("edithistorytweetids").str.extract(r"(\d+)"), "id"),
            "text": pl.col("text").str.replace_all("\\n", "\n", literal=True),
        },
        escaped=True,
    )
)
