"""Prints results to stdout and remarks to stderr, so that users' text stays text."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime

import msgspec

# Control characters, and the marks that reorder a line on screen.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out whatever a terminal would obey. The result is also a valid JSON escape."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def day(when: datetime | None) -> str:
    return f"{when:%Y-%m-%d}" if when else ""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def print_json(value: object) -> None:
    sys.stdout.buffer.write(printable(msgspec.json.encode(value).decode()).encode() + b"\n")
    sys.stdout.buffer.flush()


def print_line(text: str = "") -> None:
    print(printable(text), flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers are set to the right, with thousands marked and floats to one decimal."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    body = list(rows)
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column, header in enumerate(headers):
        numeric = any(isinstance(row[column], int | float) for row in body)
        table.add_column(header, justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(_cell(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.1f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else printable(str(value))


def complain(sentence: str) -> None:
    print(f"mumd: {printable(sentence)}", file=sys.stderr, flush=True)
