"""Times as users give them, and calendar periods. All are in UTC, and a week starts on Monday."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Literal, Self, get_args

import numpy as np

from mumd.arrays import Floats
from mumd.query.errors import BadQuestion

Time = str | date | float
Unit = Literal["day", "week", "month", "quarter", "year"]

# Each unit as a number of NumPy's days or months, and the shift that aligns it: 1970 began on a Thursday.
_UNITS = {
    "day": ("D", 1, 0),
    "week": ("D", 7, 3),
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
    "year": ("M", 12, 0),
}


def parse_time(time: Time | None) -> float | None:
    """Seconds since 1970. A year, a month or a day stands for its start, and a time without a zone is UTC."""
    if time is None:
        return None
    text = str(time).strip()
    if re.fullmatch(r"\d{4}(-\d\d)?", text):
        text = f"{text}-01-01"[:10]
    try:
        if re.fullmatch(r"\d{9,10}(\.\d+)?", text):
            return float(text)
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise BadQuestion(
            f"Cannot read the time {time}: write it as 2021, 2021-06, 2021-06-30 or 2021-06-30T12:00Z."
        ) from None
    return parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()


@dataclass(frozen=True)
class Span:
    """From `since` up to, but not including, `until`. None leaves that end open."""

    since: float | None = None
    until: float | None = None

    @classmethod
    def of(cls, since: Time | None, until: Time | None) -> Self:
        span = cls(parse_time(since), parse_time(until))
        if span.since is not None and span.until is not None and span.since >= span.until:
            raise BadQuestion(f"The period from {since} until {until} is empty: its end is not included.")
        return span

    def __bool__(self) -> bool:
        return self.since is not None or self.until is not None


def period_starts(times: Floats, by: str, later: int = 0) -> Floats:
    """The start of each time's period, or of the one that is so many periods `later`."""
    if by not in _UNITS:
        raise BadQuestion(f"There is no period {by}: choose from {', '.join(get_args(Unit))}.")
    unit, length, shift = _UNITS[by]
    steps = np.floor(times).astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(np.int64)
    starts = ((steps + shift) // length + later) * length - shift
    return starts.astype(f"datetime64[{unit}]").astype("datetime64[s]").astype(np.float64)
