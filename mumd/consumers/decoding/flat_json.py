"""Reads JSON records that are rows of a table, in bulk and without the GIL."""

import contextlib
import dataclasses
from collections.abc import Sequence
from types import NoneType
from typing import Any, NamedTuple

import msgspec
import polars as pl

from mumd.consumers.decoding.columns import ColumnRoles, find_layout
from mumd.consumers.decoding.json_text import load
from mumd.consumers.decoding.parsed_records import ROW_SCHEMA
from mumd.consumers.errors import BadRecord
from mumd.settings.inputs import InputSettings

Path = tuple[str, ...]
_VITAL = ("id", "user", "time", "text")


class FlatLayout(NamedTuple):
    layout: ColumnRoles
    paths: tuple[Path, ...]  # of the layout's columns
    floats: frozenset[Path]
    expected: frozenset[str]  # the vital roles that the records seen so far had a value for

    @classmethod
    def of(cls, kinds: tuple[tuple[Path, type], ...], settings: InputSettings) -> "FlatLayout":
        """For a record with values of these kinds at these paths."""
        by_name = {".".join(path): path for path, _ in kinds}
        layout = find_layout(list(by_name), settings)
        filled = {".".join(path) for path, kind in kinds if kind is not NoneType}
        expected = {role for role, columns in layout.roles if role in _VITAL and filled.intersection(columns)}
        # mumd's own names are always read: a field may be there in only a few of the records.
        taken = {path[0] for path, _ in kinds if path[1:]} | settings.fields.keys()
        roles = tuple((role, columns or (() if role in taken else (role,))) for role, columns in layout.roles)
        layout = dataclasses.replace(layout, roles=roles)
        paths = tuple(by_name.get(column, (column,)) for column in layout.columns)
        floats = frozenset(path for path, kind in kinds if kind is float and path in paths)
        return cls(layout, paths, floats, frozenset(expected))

    @classmethod
    def common_to(cls, layouts: Sequence["FlatLayout"]) -> "FlatLayout | None":
        if len({(flat.layout, flat.paths, flat.floats) for flat in layouts}) != 1:
            return None
        expected = frozenset.intersection(*(flat.expected for flat in layouts))
        return layouts[0]._replace(expected=expected)

    def doubts(self) -> pl.Expr:
        """Marks the rows that may come from a record of another layout."""
        needed = self.expected | {"text"}
        return pl.any_horizontal(_DOUBTS[role].fill_null(role in needed) for role in _VITAL)

    def read(self, lines: bytes, count: int) -> pl.DataFrame | None:
        """A row for each of `count` lines, or None if one of them is not a JSON object."""
        try:
            table = pl.read_ndjson(lines, schema=self._schema())
        except pl.exceptions.PolarsError:
            return None
        if len(table) != count:
            return None
        return self.layout.select([_leaf(table, path) for path in self.paths])

    def read_any(self, records: Sequence[bytes]) -> pl.DataFrame:
        """The same for records in any state: one that cannot be read gives a row of nulls."""
        lines = b"\n".join(map(_as_strict_line, records))
        if (rows := self.read(lines, len(records))) is not None:
            return rows
        if len(records) == 1:
            return pl.DataFrame(schema=ROW_SCHEMA).clear(1)
        half = len(records) // 2
        return pl.concat([self.read_any(records[:half]), self.read_any(records[half:])])

    def _schema(self) -> dict[str, Any]:
        tree: dict[str, Any] = {}
        for path in self.paths:
            branch = tree
            for key in path[:-1]:
                branch = branch.setdefault(key, {})
            # Read as a float, a rounded id keeps the exponent that gives it away.
            branch[path[-1]] = pl.Float64 if path in self.floats else pl.String
        return _as_structs(tree)


# Where polars may have turned an object, a list or a rounded number into a string.
_NESTED = {role: pl.col(role).str.starts_with("{") | pl.col(role).str.starts_with("[") for role in _VITAL}
_DOUBTS = {
    **{role: _NESTED[role] | pl.col(role).str.ends_with("0" * 8) for role in ("id", "user")},
    "time": _NESTED["time"],
    # It also gives NUL for half an emoji.
    "text": (_NESTED["text"] & (pl.col("text").str.ends_with("}") | pl.col("text").str.ends_with("]")))
    | pl.col("text").str.contains("\0", literal=True),
}


def _as_strict_line(record: bytes) -> bytes:
    with contextlib.suppress(BadRecord, RecursionError):
        if isinstance(value := load(record), dict):
            return msgspec.json.encode(value)
    return b"{}"


def _as_structs(tree: dict[str, Any]) -> dict[str, Any]:
    return {
        key: pl.Struct(_as_structs(kind)) if isinstance(kind, dict) else kind for key, kind in tree.items()
    }


def _leaf(table: pl.DataFrame, path: Path) -> pl.Series:
    column = table[path[0]]
    for key in path[1:]:
        column = column.struct.unnest()[key]
    return column if column.dtype == pl.String else column.cast(pl.String)
