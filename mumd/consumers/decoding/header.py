"""Finds a table's header and separator. csv.Sniffer cannot: it fails on a title above the header."""

import csv
import re
from collections.abc import Iterator
from typing import NamedTuple

from mumd.consumers.columns import names
from mumd.consumers.errors import NoPosts
from mumd.consumers.formats.base import TABLE_FORMATS
from mumd.settings.inputs import InputSettings

OPENING_LINES = 30  # the header may stand below a title and notes
_SEPARATORS = ",\t;|"
_LONGEST_LINE = 2**16
_USUAL_TEXTS = set(names.NAMES["text"].split())
_NAME = re.compile(r'(?!.*["{}])(?:[^\d\s\[]\S{0,99}(?: \S{1,40}){0,3})?')  # four words at most, no number


class Header(NamedTuple):
    separator: str
    padded: bool  # a space follows each separator
    names: list[str]
    end: int  # where the rows start
    line: int


def find_header(head: bytes, settings: InputSettings) -> Header:
    """The line and separator under which the names suggest most roles."""
    ranked = []
    for header in _candidates(head, settings):
        # A row of posts must not be taken for a header, nor quoted back as one.
        named = all(map(_NAME.fullmatch, header.names)) or header.end == 0
        if not (
            named or "text" in settings.fields or not _USUAL_TEXTS.isdisjoint(map(names.key_of, header.names))
        ):
            continue
        guess = names.guess(header.names, settings.fields)
        has_both = bool(guess.text and (guess.user or settings.user))
        if named or has_both:
            roles = sum(2 - names.is_unusual(role, name) for role, name in guess._asdict().items() if name)
            ranked.append(((has_both, len(header.names) > 1, roles, sum(map(bool, header.names))), header))
    if b"\0" in head[:_LONGEST_LINE] and not any(rank[0] for rank, _ in ranked):
        raise NoPosts("is neither JSON nor a table")
    if not ranked:
        raise NoPosts(
            "is neither JSON nor a table with a header; "
            "without one, number the columns, as --field user=1 --field text=2"
        )
    return max(ranked, key=lambda pair: pair[0])[1]


def _candidates(head: bytes, settings: InputSettings) -> Iterator[Header]:
    end = 0
    for number, line in enumerate(head.split(b"\n", OPENING_LINES)[:OPENING_LINES], 1):
        end = min(end + len(line) + 1, len(head))
        text = line[:_LONGEST_LINE].decode(errors="replace").replace("\r", "").removeprefix("#")
        for separator in (
            sorted((mark for mark in _SEPARATORS if mark in text), key=text.count, reverse=True) or ","
        ):
            cells = [
                cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            ]
            padded = separator in text and text.count(separator) == text.count(separator + " ")
            if numbered := _headerless(cells, settings):
                yield Header(separator, padded, numbered, 0, number)
            elif any(cells):
                yield Header(separator, padded, cells, end, number)


def _headerless(cells: list[str], settings: InputSettings) -> list[str] | None:
    if settings.fields.get("text", "").replace("+", "").isdigit():
        return [str(place + 1) for place in range(len(cells))]
    for patterns in (known.headerless for known in TABLE_FORMATS if known.headerless):
        fits = len(cells) >= len(patterns) and not any(cells[len(patterns) :])
        if fits and all(map(re.fullmatch, patterns.values(), cells)):
            return list(patterns)
    return None
