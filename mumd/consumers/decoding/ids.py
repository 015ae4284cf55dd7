"""Keeps ids as strings, and drops those that were rounded as floats."""

import polars as pl

_EXPONENT = r"^\d+(?:[.,]\d+)?[eE]\+\d+$|^\d[.,]\d+[eE]\d+$|^\de[12]\d$|^\d{16,}[.,]0+$"
MISSING = ["", "NA", "N/A", "<NA>", "NaN", "nan", "None", "NULL", "null", "undefined"]
# As [deleted], [ Removed by Reddit ] and <Media omitted>.
PLACEHOLDER = (
    r"(?i)^(?:[\[<] ?(?:\w+ )?(?:deleted|removed|unavailable|redacted|omitted)(?: \w+){0,2} ?[\]>]"
    r"|deleted[ _](?:user|account))$"
)
_SNOWFLAKE_EPOCH_MS = 1_288_834_974_657
_UNTIDY = r"""^(?:[\s='"].*|\d+[.,eE].*|.*\s|.*\p{M}.*|""" + "|".join(MISSING) + ")$"
_LONG_DIGITS = 18  # Excel keeps 15, so these end in at least three zeros
_LEAST_IDS = 3  # so many real ids all end in 000 less than once in a million


def clean_ids(ids: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The ids that can be trusted, with null for the rest, and which of the rest were ruined."""
    if not (ids.str.contains(_UNTIDY).any() or _may_be_rounded(ids)):
        return ids, pl.Series([False]).new_from_index(0, len(ids))
    # ="12" and '12 are how people stop a spreadsheet from rounding.
    ids = (
        ids.str.normalize("NFC")
        .str.strip_chars()
        .str.replace(r"""^(?:="(\d+)"|'(\d+)'?|(\d{1,15})[.,]0+)$""", "$1$2$3")
    )
    ruined = (ids.str.contains(_EXPONENT) | _rounded(ids)).fill_null(False)
    return ids.set(ruined | ids.is_in(MISSING).fill_null(False), None), ruined


def snowflake_ms(ids: pl.Expr) -> pl.Expr:
    """The time that an id of X's has held since 2010."""
    number = ids.cast(pl.Int64, strict=False)
    return pl.when(number > 10**14).then(number // 2**22 + _SNOWFLAKE_EPOCH_MS)


def _may_be_rounded(ids: pl.Series) -> bool:
    """A look at a few, which spares nearly every block the full test."""
    long = [one for one in ids.head(64).to_list() if one and len(one) >= _LONG_DIGITS and one.isdigit()]
    return bool(long) and all(one.endswith("000") for one in long)


def _rounded(ids: pl.Series) -> pl.Series:
    """Excel can also write a rounded id in full. That shows only when every long id ends in zeros."""
    long = (ids.str.len_bytes() >= _LONG_DIGITS) & ids.cast(pl.UInt64, strict=False).is_not_null()
    long_ids = ids.filter(long)
    return long & (long_ids.str.ends_with("000").all() and long_ids.n_unique() >= _LEAST_IDS)
