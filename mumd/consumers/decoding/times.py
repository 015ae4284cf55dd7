"""Reads times as APIs, databases and spreadsheets spell them. Without a zone, they are UTC."""

import functools
from datetime import UTC, datetime

import polars as pl

UTC_MS = pl.Datetime("ms", "UTC")

# Nearly all input has one of these, which polars reads as it stands.
_COMMON = (
    "%Y-%m-%dT%H:%M:%SZ",
    "%Y-%m-%dT%H:%M:%S%.f%#z",
    "%a %b %d %H:%M:%S %z %Y",
    "%Y-%m-%d %H:%M:%S%.f%#z",
    "%Y-%m-%d %H:%M:%S%.f",
    "%Y-%m-%dT%H:%M:%S%.f",
)
_EARLIEST = datetime(1000, 1, 1, tzinfo=UTC)  # %Y also takes the 01 of 01-02-24
_LATEST = datetime(9999, 1, 1, tzinfo=UTC)
# Only the abbreviations that mean one thing. IST and BST do not; CST is taken as North America's.
_ZONES = {
    **dict.fromkeys(("", "z", "utc", "gmt", "wet"), 0),
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "msk": 3,
    "jst": 9,
    "kst": 9,
    "aest": 10,
    "aedt": 11,
    "edt": -4,
    "est": -5,
    "cdt": -5,
    "cst": -6,
    "mdt": -6,
    "mst": -7,
    "pdt": -7,
    "pst": -8,
}
_CLOCK = (
    r"t?(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?\s*"
    r"(?:(?<half>[ap])\.?\s?m\b\.?)?\s*"
    rf"(?:(?<zone>{'|'.join(filter(None, _ZONES))})\b)?\s*"
    r"(?:(?<sign>[+-])(?<hours>\d\d):?(?<minutes>\d\d)?\b)?"
)
_FILLER = r"\(.*\)|\b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|at|of)\b|(\d)(?:st|nd|rd|th)\b|[^a-z\d]"
_DATES = ("%Y %m %d", "%B %d %Y", "%d %B %Y", "%Y %B %d", "%d %B %y", "%B %d %y")
_EXCEL_EPOCH_DAYS = 25_569  # from 30 December 1899 to 1970


class TimeReader:
    """`date_order` is the user's, or else becomes what the first telling date shows."""

    def __init__(self, date_order: str | None) -> None:
        self.date_order = date_order
        self._spellings = list(_COMMON)

    def read(self, values: pl.Series) -> tuple[pl.Series, int | None]:
        """The times, null where unreadable, and the first value that could be either of two dates."""
        times = pl.Series(dtype=UTC_MS).clear(len(values))
        for spelling in list(self._spellings):
            if times.null_count() == values.null_count():
                return times, None
            read = _parsed(values, spelling)
            if read.null_count() < len(read) / 2:
                self._spellings.sort(key=lambda other: other != spelling)
            times = times.fill_null(read) if times.null_count() < len(times) else read
        rest = (times.is_null() & (values != "")).arg_true()
        if rest.is_empty():
            return times, None
        read, unsure = self._read_rare(values.gather(rest).str.strip_chars().str.to_lowercase())
        return times.scatter(rest, read), rest[unsure.arg_true()[0]] if unsure.any() else None

    def _read_rare(self, values: pl.Series) -> tuple[pl.Series, pl.Series]:
        counted = _since_epoch(values)
        if not counted.has_nulls():
            return counted, counted.is_null()
        # 20240131T093000Z gets the punctuation that it lacks.
        values = values.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")
        values = values.str.replace(r"^(\d{4})(\d\d)(\d\d)[t ]?(\d\d)(\d\d)(\d\d)", "$1-$2-$3 $4:$5:$6")
        dates, unsure = self._dates(values.str.replace(_CLOCK, " ").str.strip_chars())
        clocks = values.str.extract_groups(_CLOCK).struct.unnest().select(_since_midnight()).to_series()
        return counted.fill_null(dates + clocks), unsure

    def _dates(self, values: pl.Series) -> tuple[pl.Series, pl.Series]:
        words = (
            values.str.replace_all(_FILLER, "$1 ")
            .str.replace("sept ", "sep ")
            .str.replace_all(" +", " ")
            .str.strip_chars()
        )
        dates = _first_parsed(words, _DATES)
        day_first = _first_parsed(words, ("%d %m %Y", "%d %m %y"))
        month_first = _first_parsed(words, ("%m %d %Y", "%m %d %y"))
        # Nobody puts the month first with dots.
        dotted = values.str.contains(r"^\d+\. ?\d+\.")
        day_only, month_only = (
            (dotted | month_first.is_null()) & day_first.is_not_null(),
            day_first.is_null() & month_first.is_not_null(),
        )
        if not self.date_order and day_only.any() != month_only.any():
            self.date_order = "dmy" if day_only.any() else "mdy"
        if self.date_order:
            return dates.fill_null(day_first if self.date_order == "dmy" else month_first), dotted & False
        unsure = ((day_first != month_first) & ~dotted).fill_null(False)
        return dates.fill_null(day_first.fill_null(month_first).set(unsure, None)), unsure


def _parsed(values: pl.Series, spelling: str) -> pl.Series:
    return values.to_frame("value").select(_parser(spelling)).to_series()


@functools.cache
def _parser(spelling: str) -> pl.Expr:
    time = pl.col("value").str.to_datetime(
        spelling, time_unit="ms", time_zone="UTC", strict=False, cache=False
    )
    return time.clip(_EARLIEST, _LATEST).replace([_EARLIEST, _LATEST], None)


def _first_parsed(values: pl.Series, spellings: tuple[str, ...]) -> pl.Series:
    return pl.select(pl.coalesce(_parsed(values, spelling) for spelling in spellings)).to_series()


def _since_epoch(values: pl.Series) -> pl.Series:
    """A number's unit shows in its size, for any time from 1973 to 2286."""
    # 1.6E+12 is a time that a spreadsheet rounded by days or years.
    exact = pl.lit(values).str.replace(r"^\d(?:[.,]\d{0,6})?e.*", "").str.replace(",", ".", literal=True)
    number = exact.cast(pl.Float64, strict=False)
    units = [
        pl.when(number.is_between(1e8 * unit, 1e10 * unit)).then(number / unit) for unit in (1, 1e3, 1e6, 1e9)
    ]
    excel = pl.when(number.is_between(30_000, 80_000)).then(((number - _EXCEL_EPOCH_DAYS) * 86_400).round())
    milliseconds = ((pl.coalesce(*units, excel) * 1e6).round() // 1e3).cast(pl.Int64)
    return pl.select(milliseconds.cast(UTC_MS)).to_series()


def _since_midnight() -> pl.Expr:
    """From the groups of _CLOCK to the time since midnight UTC; null for a clock like 25:61."""
    hour, minute, hours, minutes = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "hours", "minutes")
    )
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p"))
    offset = (hours * 60 + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset += 60 * pl.col("zone").fill_null("").replace_strict(_ZONES, return_dtype=pl.Int64)
    milliseconds = (hour * 60 + minute - offset) * 60_000 + (second * 1000 + 1e-6).cast(pl.Int64)
    return pl.when(hour < 24, minute < 60, second < 61).then(milliseconds.cast(pl.Duration("ms")))
