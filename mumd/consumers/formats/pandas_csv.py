"""What pandas saves of API v1.1 posts that were not flattened: their objects, as Python prints them."""

import ast
import contextlib

import msgspec
import polars as pl

from mumd.consumers.formats.base import TABLE_FORMATS, TableFormat, column
from mumd.consumers.formats.twitter_v1 import V1Text


def _inside(key: str, name: str) -> pl.Expr:
    return column(key).str.extract(rf"""^\{{(?s:.*?)["']{name}["']: ["']?([^"']+?)["'}}]""")


def _whole_text(printed: str) -> str | None:
    with contextlib.suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        text = msgspec.convert(ast.literal_eval(printed), V1Text).whole
        return text and text.encode(errors="replace").decode()
    return None


_WHOLE = [column(key).map_elements(_whole_text, pl.String) for key in ("retweetedstatus", "extendedtweet")]

TABLE_FORMATS.append(
    TableFormat(
        "pandas-v1",
        signature=frozenset({"idstr", "user", "createdat"}),
        values={
            "user": pl.coalesce(_inside("user", "id_str"), "user"),
            "handle": pl.coalesce(_inside("user", "screen_name"), "handle"),
            "place": pl.coalesce(_inside("place", "full_name"), "place"),
            "text": pl.coalesce(*_WHOLE, "text"),
            "retweet": pl.coalesce(column("retweetedstatus"), "retweet"),
        },
    )
)
