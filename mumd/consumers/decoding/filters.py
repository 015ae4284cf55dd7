"""The filters that leave sound posts out."""

import re
import unicodedata

import polars as pl

from mumd.settings.inputs import InputSettings


def filters_of(settings: InputSettings) -> dict[str, pl.Expr]:
    """What a post must satisfy, by the reason it is skipped for. A null does not satisfy."""
    kept = {}
    if settings.retweets == "skip":
        kept["retweet"] = ~(pl.col("retweet").fill_null(False) | pl.col("text").str.contains(r"^RT @\w+"))
    if settings.lang:
        codes = "|".join(map(re.escape, settings.lang))
        kept["other_language"] = pl.col("lang").str.contains(f"(?i)^(?:{codes})(?:$|[-_])")
    if settings.place:
        names = "|".join(pl.escape_regex(_unaccented(name.strip())) for name in settings.place)
        place = pl.col("place").str.normalize("NFKD").str.replace_all(r"\p{M}", "")
        kept["other_place"] = place.str.contains(rf"(?i)(?:^|[^\p{{Latin}}])(?:{names})(?:$|[^\p{{Latin}}])")
    if settings.since or settings.until:
        kept["no_time"] = pl.col("time").is_not_null()
    if settings.since:
        kept["before_since"] = pl.col("time") >= settings.since
    if settings.until:
        kept["after_until"] = pl.col("time") < settings.until
    if settings.min_chars:
        kept["too_short"] = pl.col("text").str.len_chars() >= settings.min_chars
    return kept


def _unaccented(name: str) -> str:
    return "".join(
        part for part in unicodedata.normalize("NFKD", name) if unicodedata.category(part)[0] != "M"
    )
