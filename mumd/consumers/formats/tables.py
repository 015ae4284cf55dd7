"""The tables of tools that have habits of their own."""

import polars as pl

from mumd.consumers.formats.base import TABLE_FORMATS, TableFormat, column

# twint's times are in the collector's zone. A spreadsheet takes +0100 for a number, and saves 100.
_OFFSET = column("timezone").cast(pl.Float64, strict=False).cast(pl.Int32, strict=False)
_SIGN = pl.when(_OFFSET < 0).then(pl.lit("-")).otherwise(pl.lit("+"))
_ZONE = pl.coalesce(_SIGN + _OFFSET.abs().cast(pl.String).str.zfill(4), column("timezone"))
_DATE = pl.coalesce(column("createdat").str.extract(r"^(\d{4}-\d\d-\d\d)"), column("date"))
_LOCAL = pl.concat_str(_DATE, column("time"), _ZONE, separator=" ")
# Its early versions have milliseconds since 1970 in created_at.
_TWINT_TIME = pl.when(column("createdat").str.contains(r"^\d+$")).then(column("createdat")).otherwise(_LOCAL)
_VERSIONS = column("edithistorytweetids").str.extract_all(r"\d+")

TABLE_FORMATS += [
    TableFormat(
        "twint",
        signature=frozenset({"date", "time", "timezone", "userid", "username", "tweet"}),
        values={"time": lambda _: _TWINT_TIME},
    ),
    TableFormat(
        "twarc-csv",
        signature=frozenset({"id", "author_id", "author.username", "conversation_id", "text"}),
        values={
            "id": lambda usual: pl.coalesce(_VERSIONS.list.first(), usual),
            "edits": lambda _: _VERSIONS.list.slice(1).list.join(" ").replace("", None),
            "text": lambda usual: usual.str.replace_all("\\n", "\n", literal=True),
        },
    ),
    TableFormat("rtweet", signature=frozenset({"statusid", "userid", "screenname", "text"})),
    TableFormat("pandas-v1", signature=frozenset({"idstr", "user", "createdat"})),
    TableFormat(
        "sentiment140",
        signature=frozenset({"polarity", "query", "user", "text"}),
        headerless={
            "polarity": r"[0-4](\.0)?",
            "id": r"[\d.,E+]+",
            "date": r".*\d:\d\d.*",
            "query": ".*",
            "user": r"\w+",
            "text": "(?s).*",
        },
        lossy=True,
    ),
]
