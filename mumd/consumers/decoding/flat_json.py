"""Reads JSON records that are rows of a table."""

import contextlib
from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

from mumd.consumers.columns.roles import ColumnRoles
from mumd.consumers.decoding.json_text import load
from mumd.consumers.decoding.nested import Path, Row
from mumd.consumers.errors import BadRecord
from mumd.consumers.files.blocks import Block
from mumd.settings.inputs import InputSettings

_MAIN = ("id", "user", "time", "text")
# Where polars may have turned an object, a list or a rounded number into a string.
_NESTED = {role: pl.col(role).str.starts_with("{") | pl.col(role).str.starts_with("[") for role in _MAIN}
_DOUBTS = {
    **{role: _NESTED[role] | pl.col(role).str.ends_with("0" * 8) for role in ("id", "user")},
    "time": _NESTED["time"],
    # It also gives NUL for half an emoji.
    "text": (_NESTED["text"] & (pl.col("text").str.ends_with("}") | pl.col("text").str.ends_with("]")))
    | pl.col("text").str.contains("\0", literal=True),
}


class FlatLayout:
    def __init__(self, sample: Sequence[Row], settings: InputSettings) -> None:
        seen = {".".join(path): path for row in sample for path in row.values}
        self.roles = ColumnRoles(_columns(sample, seen), settings, "plain")
        self._paths = {name: seen.get(name, (name,)) for name in self.roles.columns}
        filled = {role for role, column in self.roles.roles.items() if column.filled}
        # Marks the rows that may come from a record of another layout.
        self.doubts = pl.any_horizontal(_DOUBTS[role].fill_null(role in {*filled, "text"}) for role in _MAIN)

    def from_rows(self, rows: Sequence[Row]) -> pl.DataFrame:
        return self.roles.select(_columns(rows, self._paths))

    def from_block(self, block: Block, sample: Sequence[Row]) -> pl.DataFrame | None:
        """A row for each record, in bulk and without the GIL; None if the records must be read singly."""
        # Read as a string, a float would lose the exponent that shows a rounded id.
        floats = {
            path for row in sample for path in self._paths.values() if type(row.values.get(path)) is float
        }
        mixed = any(type(row.values.get(path)) in (int, str) for row in sample for path in floats)
        with contextlib.suppress(pl.exceptions.PolarsError):
            table = block.frame if block.frame is not None else _table(block, self._schema(floats))
            if len(table) == len(block) and not mixed:
                return self.roles.select({name: _leaf(table, path) for name, path in self._paths.items()})
        return None

    def _schema(self, floats: set[Path]) -> dict[str, Any]:
        tree: dict[str, Any] = {}
        for path in sorted(self._paths.values(), key=len, reverse=True):
            branch = tree
            for key in path[:-1]:
                branch = branch.setdefault(key, {})
            branch.setdefault(path[-1], pl.Float64 if path in floats else pl.String)
        return _as_structs(tree)


def _table(block: Block, schema: dict[str, Any]) -> pl.DataFrame:
    with contextlib.suppress(pl.exceptions.PolarsError):
        if len(table := pl.read_ndjson(block.joined(), schema=schema)) == len(block):
            return table
    return pl.read_ndjson(b"\n".join(map(_as_line, block.records())), schema=schema)


def _as_line(record: bytes) -> bytes:
    """A member of an array, or a record that spans lines. A bad one gives a row of nulls."""
    with contextlib.suppress(BadRecord, RecursionError):
        if isinstance(value := load(record), dict):
            return msgspec.json.encode(value)
    return b"{}"


def _columns(rows: Sequence[Row], paths: dict[str, Path]) -> dict[str, pl.Series]:
    cells = {name: [row.values.get(path) for row in rows] for name, path in paths.items()}
    return {
        name: pl.Series([None if cell is None else str(cell) for cell in column], dtype=pl.String)
        for name, column in cells.items()
    }


def _as_structs(tree: dict[str, Any]) -> dict[str, Any]:
    return {
        key: pl.Struct(_as_structs(kind)) if isinstance(kind, dict) else kind for key, kind in tree.items()
    }


def _leaf(table: pl.DataFrame, path: Path) -> pl.Series:
    for key in path[:-1]:
        table = table[key].alias("").struct.unnest()
    column = table[path[-1]].alias("") if path[-1] in table else pl.Series(dtype=pl.String).clear(len(table))
    return column if column.dtype == pl.String else column.cast(pl.String)
