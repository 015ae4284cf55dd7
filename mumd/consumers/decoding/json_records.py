"""Reads JSON records of any format, recognising each by its content."""

import contextlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import numpy as np

from mumd.consumers import limits
from mumd.consumers.columns import names
from mumd.consumers.columns.sample import SAMPLE_ROWS
from mumd.consumers.decoding.flat_json import FlatLayout
from mumd.consumers.decoding.json_text import load, repaired
from mumd.consumers.decoding.nested import Row, RowFinder, as_wrapper
from mumd.consumers.decoding.parsed_records import ParsedRecords, indexed
from mumd.consumers.errors import TOO_DEEP, BadRecord
from mumd.consumers.files.blocks import Block
from mumd.consumers.formats.base import JSON_FORMATS, WRAPPER, Item, JsonFormat, Notice, OtherFormat, Post
from mumd.consumers.formats.wrappers import event_of, rows_of_columns
from mumd.settings.inputs import InputSettings

_PROBES = 8  # records of a block that must agree before the whole is read as one table
_OUTLINE = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw])
_CONTAINER = re.compile(rb'[{\[]|"\{')
_OWN_STRING = re.compile(rb'"(?!\{\\")')  # and not one that holds JSON
_Groups = defaultdict[names.Guess, list[tuple[int, Row]]]


class JsonReader:
    """Keep one for each input or stream: it reads all rows of a kind as it read the first of them."""

    def __init__(self, settings: InputSettings, wrapper: dict[str, Any] | None = None) -> None:
        """`wrapper` has the fields of a document so large that its members come as records."""
        self.formats: dict[str, None] = {}  # those met so far, in order
        self._settings, self._fields = settings, settings.fields
        self._known = [
            one for one in JSON_FORMATS if settings.format in (None, one.name) or one.name == WRAPPER
        ]
        self._nestable = [one for one in self._known if one.nestable]
        self._last: JsonFormat | None = None
        self._finder = RowFinder(self._fields)
        self._context = as_wrapper(self._finder.row(wrapper), "") if wrapper else None
        self._layouts: dict[names.Guess, FlatLayout] = {}

    def read(self, block: Block) -> ParsedRecords:
        parsed = ParsedRecords()
        rest = self._read_table(block, parsed)
        groups: _Groups = defaultdict(list)
        for index, record in enumerate(block.records()) if rest is None else rest:
            self._read_record(index, record, parsed, groups)
        for members in groups.values():
            indices, rows = zip(*members, strict=True)
            try:
                parsed.tables.append(indexed(self._layout(rows).from_rows(rows), indices))
            except BadRecord as fault:
                for index in dict.fromkeys(indices):
                    parsed.reject(index, fault)
        return parsed

    def _layout(self, rows: Iterable[Row]) -> FlatLayout:
        first = next(rows := iter(rows))
        if not (layout := self._layouts.get(first.guess)):
            alike = (row for row in rows if row.guess == first.guess)
            layout = FlatLayout([first, *itertools.islice(alike, SAMPLE_ROWS - 1)], self._settings)
            self.formats[layout.roles.description] = None
            # Without a name for the text, records of one guess may have nothing else in common.
            if first.guess.text and len(self._layouts) < limits.LAYOUTS:
                self._layouts[first.guess] = layout
        return layout

    def _rows(self, block: Block, indices: Iterable[int]) -> Iterator[Row | None]:
        """None for a record that is not one row. Bad records are left out."""
        for index in indices:
            with contextlib.suppress(BadRecord):
                found = self._recognise(block.record(index))
                yield found if isinstance(found, Row) else None

    def _read_table(self, block: Block, parsed: ParsedRecords) -> Iterable[tuple[int, bytes]] | None:
        """Returns the records that need a look of their own, or None if all do."""
        probes: list[Row] = []
        for row in self._rows(block, range(0, len(block), -(-len(block) // _PROBES))):
            if row is None or not row.guess.text or (probes and row.guess != probes[0].guess):
                return None
            probes.append(row)
        if not probes:
            return None
        opening = filter(None, self._rows(block, range(min(len(block), SAMPLE_ROWS))))
        try:
            layout = self._layouts.get(probes[0].guess) or self._layout(
                [row for row in opening if row.guess == probes[0].guess] or probes
            )
        except BadRecord:
            return None
        if (rows := layout.from_block(block, probes)) is None:
            return None
        rows = indexed(rows, np.arange(len(block)))
        odd = rows.select(layout.doubts).to_series()
        parsed.tables.append(rows.filter(~odd) if odd.any() else rows)
        return ((index, block.record(index)) for index in odd.arg_true())

    def _read_record(
        self, index: int, record: bytes, parsed: ParsedRecords, groups: _Groups, depth: int = 0
    ) -> None:
        try:
            if depth > limits.NESTING:
                raise BadRecord(*TOO_DEEP)
            found = self._recognise(record)
            for item in [found] if isinstance(found, Row) else found:
                if isinstance(item, bytes):
                    self._read_record(index, item, parsed, groups, depth + 1)
                elif isinstance(item, Row):
                    groups[item.guess].append((index, item))
                else:
                    parsed.add(index, item)
        except BadRecord as fault:
            parsed.reject(index, fault)

    def _recognise(self, record: bytes) -> Row | Iterable[Item | Row]:
        if self._last:
            try:
                return self._last.read(self._last.decode(record))
            except (ValueError, RecursionError):
                pass
        try:
            try:
                return self._recognise_afresh(record)
            except ValueError:
                return self._recognise_afresh(event_of(record) or repaired(record))
        except RecursionError:
            raise BadRecord(*TOO_DEEP) from None
        except ValueError:
            raise BadRecord("not_an_object", "is JSON, but not an object") from None

    def _recognise_afresh(self, record: bytes) -> Row | Iterable[Item | Row]:
        if not record.strip():
            return ()
        outline = _OUTLINE.decode(record)
        if isinstance(outline, list):
            return map(bytes, outline)
        if found := self._as_known(record, set(outline), self._known):
            known, items = found
            # With --field the user says where posts keep their values, but notices remain notices.
            if not (self._fields and any(isinstance(item, Post) for item in items)):
                self._last = None if self._fields or known.name == WRAPPER else known
                return items
        elif not self._is_post(outline) and (items := self._known_inside(outline, 0)):
            return items
        value = load(record)
        if split := rows_of_columns(value):
            return split
        rows = self._finder.rows(value, self._context)
        if len(rows) == 1 and ("wrapper", "key") not in rows[0].values:
            return rows[0]
        return rows if rows else [Notice("empty_page")]

    def _is_post(self, outline: dict[str, msgspec.Raw]) -> bool:
        """It has a text of its own, so the records inside it are only its context."""
        strings = (key for key, raw in outline.items() if _OWN_STRING.match(raw))
        return self._finder.row(dict.fromkeys(strings)).is_post

    def _as_known(
        self, record: bytes, keys: set[str], among: list[JsonFormat]
    ) -> tuple[JsonFormat, list[Item]] | None:
        for known in among:
            if known.keys <= keys:
                with contextlib.suppress(msgspec.ValidationError, OtherFormat):
                    items = list(known.read(known.decode(record)))
                    if known.name != WRAPPER and not (self._fields and Post in map(type, items)):
                        self.formats[known.name] = None
                    return known, items
        return None

    def _known_inside(self, outline: dict[str, msgspec.Raw] | list[msgspec.Raw], depth: int) -> list[Item]:
        """The outermost records of known formats, except those that a post quotes or answers."""
        if depth > limits.NESTING:
            raise BadRecord(*TOO_DEEP)
        items: list[Item] = []
        matched, others = False, []
        for key, raw in outline.items() if isinstance(outline, dict) else (("", raw) for raw in outline):
            if not _CONTAINER.match(raw) or names.OTHER.search(names.words_of(key)):
                continue
            with contextlib.suppress(msgspec.DecodeError):
                member = bytes(raw)
                member = msgspec.json.decode(member).encode() if member.startswith(b'"') else member
                inner = _OUTLINE.decode(member)
                if found := isinstance(inner, dict) and self._as_known(member, set(inner), self._nestable):
                    matched = True
                    items += [member] if self._fields else found[1]
                elif deeper := self._known_inside(inner, depth + 1):
                    items += deeper
                else:
                    others.append(member)
        # In a list of posts, a member of no known format is a record too, if only a bad one.
        return [*items, *others] if matched and isinstance(outline, list) else items
