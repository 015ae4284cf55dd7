"""twint's CSV and JSON, whose times are in the collector's own zone."""

import polars as pl

from mumd.consumers.formats.base import TABLE_FORMATS, TableFormat, column

# A spreadsheet takes +0100 for a number, and saves 100.
_OFFSET = column("timezone").cast(pl.Float64, strict=False).cast(pl.Int32, strict=False)
_SIGN = pl.when(_OFFSET < 0).then(pl.lit("-")).otherwise(pl.lit("+"))
_ZONE = pl.coalesce(_SIGN + _OFFSET.abs().cast(pl.String).str.zfill(4), column("timezone"))
_DATE = pl.coalesce(column("createdat").str.extract(r"^(\d{4}-\d\d-\d\d)"), column("date"))
_LOCAL = pl.concat_str(_DATE, column("time"), _ZONE, separator=" ")
# Early versions have milliseconds since 1970 in created_at. Later ones have an offset in timezone.
_TIME = pl.when(column("createdat").str.contains(r"^\d+$")).then(column("createdat")).otherwise(_LOCAL)

TABLE_FORMATS.append(
    TableFormat(
        "twint",
        signature=frozenset({"date", "time", "timezone", "userid", "username", "tweet"}),
        values={"time": _TIME},
        escaped=True,
    )
)
