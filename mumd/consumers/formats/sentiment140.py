"""The Sentiment140 corpus, which has no header."""

import polars as pl

from mumd.consumers.formats.base import TABLE_FORMATS, TableFormat

TABLE_FORMATS.append(
    TableFormat(
        "sentiment140",
        signature=frozenset({"polarity", "query", "user", "text"}),
        values={"text": pl.col("text").str.replace_all("&quot;", '"', literal=True)},
        escaped=True,
        headerless={
            "polarity": r"[0-4](\.0)?",
            "id": r"[\d.,E+]+",
            "date": r".*\d:\d\d.*",
            "query": ".*",
            "user": r"\w+",
            "text": "(?s).*",
        },
        lossy=True,
    )
)
