"""Reads JSON records of any format, recognising each by its content."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable

import msgspec
import numpy as np

from mumd.consumers import limits
from mumd.consumers.decoding.flat_json import FlatLayout
from mumd.consumers.decoding.json_text import leaves, load, repaired
from mumd.consumers.decoding.parsed_records import ParsedRecords, indexed
from mumd.consumers.errors import TOO_DEEP, BadRecord
from mumd.consumers.files.blocks import Block
from mumd.consumers.formats.base import JSON_FORMATS, WRAPPER, Items, JsonFormat, OtherFormat, Post
from mumd.consumers.formats.wrappers import rows_of_columns
from mumd.settings.inputs import InputSettings

_SAMPLE = 8  # records of a block that must agree before the whole is read as one table
_OUTLINE = msgspec.json.Decoder(dict[str, msgspec.Raw] | list[msgspec.Raw])
_Groups = defaultdict[FlatLayout, list[tuple[int, bytes]]]


class JsonReader:
    def __init__(self, settings: InputSettings) -> None:
        self.formats: dict[str, None] = {}  # those met so far, in order
        self._settings = settings
        self._shapes = [
            shape
            for shape in JSON_FORMATS
            if not settings.format or shape.format in (settings.format, WRAPPER)
        ]
        self._last: JsonFormat | None = None
        self._flat_layout: Callable[..., FlatLayout] = functools.lru_cache(256)(
            functools.partial(FlatLayout.of, settings=settings)
        )

    def read(self, block: Block) -> ParsedRecords:
        parsed = ParsedRecords()
        rest: Iterable[tuple[int, bytes]]
        if flat := self._common_layout(block):
            rest = ((index, block.record(index)) for index in self._read_table(block, flat, parsed))
        else:
            rest = enumerate(block.records())
        groups: _Groups = defaultdict(list)
        for index, record in rest:
            self._read_record(index, record, parsed, groups)
        for flat, members in groups.items():
            indices, records = zip(*members, strict=True)
            parsed.tables.append(indexed(flat.read_any(records), indices))
            self.formats[flat.layout.describe()] = None
        return parsed

    def _common_layout(self, block: Block) -> FlatLayout | None:
        layouts = []
        for index in range(0, len(block), -(-len(block) // _SAMPLE)):
            with contextlib.suppress(BadRecord):
                found = self._recognise(block.record(index))
                if not isinstance(found, FlatLayout):
                    return None
                layouts.append(found)
        return FlatLayout.common_to(layouts)

    def _read_table(self, block: Block, flat: FlatLayout, parsed: ParsedRecords) -> list[int]:
        """Returns the records that may be of another layout, and need a look of their own."""
        rows = flat.read(block.joined(), len(block))
        rows = indexed(flat.read_any([*block.records()]) if rows is None else rows, np.arange(len(block)))
        odd = rows.select(flat.doubts()).to_series()
        parsed.tables.append(rows.filter(~odd) if odd.any() else rows)
        self.formats[flat.layout.describe()] = None
        return odd.arg_true().to_list()

    def _read_record(
        self, index: int, record: bytes, parsed: ParsedRecords, groups: _Groups, depth: int = 0
    ) -> None:
        try:
            if depth > limits.NESTING:
                raise BadRecord(*TOO_DEEP)
            found = self._recognise(record)
            if isinstance(found, FlatLayout):
                groups[found].append((index, record))
                return
            for item in found:
                if isinstance(item, bytes):
                    self._read_record(index, item, parsed, groups, depth + 1)
                else:
                    parsed.add(index, item)
        except BadRecord as fault:
            parsed.reject(index, fault)

    def _recognise(self, record: bytes) -> FlatLayout | Items:
        if self._last:
            try:
                return self._last.read(self._last.decode(record))
            except (ValueError, RecursionError):
                pass
        try:
            try:
                return self._recognise_afresh(record)
            except ValueError:
                return self._recognise_afresh(repaired(record))
        except RecursionError:
            raise BadRecord(*TOO_DEEP) from None
        except ValueError:
            raise BadRecord("not_an_object", "is JSON, but not an object") from None

    def _recognise_afresh(self, record: bytes) -> FlatLayout | Items:
        if not record.strip():
            return ()
        outline = _OUTLINE.decode(record)
        if isinstance(outline, list):
            return map(bytes, outline)
        for shape in self._shapes:
            if shape.keys <= outline.keys():
                try:
                    items = list(shape.read(shape.decode(record)))
                except (msgspec.ValidationError, OtherFormat):
                    continue
                # With --field the user says where posts keep their values, but notices remain notices.
                if self._settings.field and any(isinstance(item, Post) for item in items):
                    break
                if shape.format != WRAPPER:
                    self._last = None if self._settings.field else shape
                    self.formats[shape.format] = None
                return items
        value = load(record)
        if rows := rows_of_columns(value):
            return rows
        return self._flat_layout(tuple((path, type(leaf)) for path, leaf in leaves(value).items()))
