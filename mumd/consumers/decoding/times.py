"""Reads times as APIs, databases and spreadsheets spell them. Without a zone, they are UTC."""

import functools
import re
from datetime import UTC, datetime

import polars as pl
from dateutil import parser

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
_LATEST = datetime(9999, 3, 3, tzinfo=UTC)
# Only the abbreviations that mean one thing. IST and BST do not; CST is taken as North America's.
_ZONE_HOURS = {
    "UTC": 0, "GMT": 0, "WET": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "JST": 9, "KST": 9,
    "AEST": 10, "AEDT": 11, "EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7,
    "PST": -8,
}  # fmt: skip
_CLOCK = r"(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?(?:\s*(?<half>[AP])\.?\s?M\b\.?)?"
# dateutil reads GMT+1 as POSIX does, an hour behind.
_NOISE = r"\(.*\)|[·•'\"]|\s-\s|(?:GMT|UTC)([+-])"
_EITHER_ORDER = re.compile(r"(?<![\d:/.-])(\d\d?)([-/. ]) ?\d\d?\2 ?\d{2,4}\b(?!:)")
_EXCEL_EPOCH_DAYS = 25_569  # from 30 December 1899 to 1970


class TimeReader:
    """`date_order` is the user's, or else becomes what the first telling date shows."""

    def __init__(self, date_order: str | None) -> None:
        self.date_order = date_order
        self._spellings = list(_COMMON)

    def read(self, values: pl.Series) -> tuple[pl.Series, int | None]:
        """The times, null where unreadable, and the first value that could be either of two dates."""
        times = pl.Series(dtype=UTC_MS).clear(len(values))
        is_number = len(values) and (values[0] or "").isdigit()
        if is_number and not (counted := _since_epoch(values)).has_nulls():
            return counted, None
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
        read, unsure = self._read_rare(values.gather(rest).str.strip_chars().str.to_uppercase())
        return times.scatter(rest, read), rest[unsure.arg_true()[0]] if unsure.any() else None

    def _read_rare(self, values: pl.Series) -> tuple[pl.Series, pl.Series]:
        counted = _since_epoch(values)
        # 20240131T093000Z gets the punctuation that it lacks.
        values = values.str.replace(r"^(\d{8})[T ]?(\d\d)(\d\d)(\d\d)", "$1 $2:$3:$4")
        clocks = values.str.extract_groups(_CLOCK).struct.unnest().select(_since_midnight()).to_series()
        # dateutil takes 100 µs a value, so it sees each day once, at midnight.
        days = (
            values.str.replace(_CLOCK, "00:00 ").str.replace_all(_NOISE, " $1").set(counted.is_not_null(), "")
        )
        readings = {day: _readings(day) for day in days.unique()}
        shown = {next(iter(found)) for found in readings.values() if len(found) == 1}
        if not self.date_order and len(shown) == 1:
            self.date_order = shown.pop()
        chosen = {day: _chosen(found, self.date_order) for day, found in readings.items()}
        unsure = [day for day, found in readings.items() if found and not self.date_order and not chosen[day]]
        return counted.fill_null(days.replace_strict(chosen, return_dtype=UTC_MS) + clocks), days.is_in(
            unsure
        )


def _chosen(readings: dict[str, datetime], order: str | None) -> datetime | None:
    if order:
        return readings.get(order)
    return next(iter(readings.values())) if len(set(readings.values())) == 1 else None


@functools.lru_cache(2**14)
def _readings(day: str) -> dict[str, datetime]:
    """The date under each order of day and month that it can have."""
    numeric = _EITHER_ORDER.search(day)
    try:
        # Two defaults show whether dateutil made up a missing year, month or day.
        (first,) = {_by_dateutil(day, bool(numeric), default) for default in (_EARLIEST, _LATEST)}
        readings = {"dmy": first, "mdy": _by_dateutil(day, False, _LATEST)}
        if numeric and first.day != int(numeric[1]):
            del readings["dmy"]
        # Nobody puts the month first with dots.
        if numeric and (readings["mdy"].month != int(numeric[1]) or numeric[2] == "."):
            del readings["mdy"]
        return {order: date.astimezone(UTC) for order, date in readings.items()}
    except (ValueError, OverflowError, KeyError):
        return {}


def _by_dateutil(day: str, day_first: bool, default: datetime) -> datetime:
    def zone(name: str | None, offset: int | None) -> int:
        return _ZONE_HOURS[name or "UTC"] * 3600 if offset is None else offset

    return parser.parse(day, default=default, dayfirst=day_first, tzinfos=zone)


def _parsed(values: pl.Series, spelling: str) -> pl.Series:
    return values.to_frame("value").select(_parser(spelling)).to_series()


@functools.cache
def _parser(spelling: str) -> pl.Expr:
    time = pl.col("value").str.to_datetime(
        spelling, time_unit="ms", time_zone="UTC", strict=False, cache=False
    )
    return time.clip(_EARLIEST, _LATEST).replace([_EARLIEST, _LATEST], None)


def _since_epoch(values: pl.Series) -> pl.Series:
    """A number's unit shows in its size, for any time from 1973 to 2286."""
    # 1.6E+12 is a time that a spreadsheet rounded by days or years.
    exact = pl.lit(values).str.replace(r"^\d(?:[.,]\d{0,6})?E.*", "").str.replace(",", ".", literal=True)
    number = exact.cast(pl.Float64, strict=False)
    units = [
        pl.when(number.is_between(1e8 * unit, 1e10 * unit)).then(number / unit) for unit in (1, 1e3, 1e6, 1e9)
    ]
    excel = pl.when(number.is_between(30_000, 80_000)).then(((number - _EXCEL_EPOCH_DAYS) * 86_400).round())
    milliseconds = ((pl.coalesce(*units, excel) * 1e6).round() // 1e3).cast(pl.Int64)
    return pl.select(milliseconds.cast(UTC_MS)).to_series()


def _since_midnight() -> pl.Expr:
    """From the groups of _CLOCK; null for a clock like 25:61."""
    hour, minute, second = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second")
    )
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "P"))
    milliseconds = (((hour * 60 + minute) * 60 + second) * 1000 + 1e-3).cast(pl.Int64)
    return pl.when(hour < 24, minute < 60, second < 61).then(milliseconds.cast(pl.Duration("ms")))
