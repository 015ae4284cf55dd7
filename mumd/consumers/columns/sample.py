"""The first rows of a table, and what their values show about each column."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from mumd.consumers.columns.names import key_of, words_of
from mumd.consumers.columns.repairs import TWEEPY_JSON, printed_paths, printed_value
from mumd.consumers.decoding.ids import MISSING, PLACEHOLDER, clean_ids
from mumd.consumers.formats.base import COLUMN_PREFIX

SAMPLE_ROWS = 500
NEARLY_ALL = 0.9
_PRINTED_CELLS = 20  # of a column of printed dicts, parsed to find its keys
_WRAPPED = r"""^(?:[bu]?'(.*)'|"(.*)")$"""
_LINK = re.compile(r"\w+://\S+")


class Column:
    """One of the table's columns, or one that is computed from them."""

    def __init__(self, name: str, expression: pl.Expr, rows: pl.DataFrame) -> None:
        self.name, self.expression, self._rows = name, expression, rows

    def derived(self, expression: pl.Expr, name: str | None = None) -> "Column":
        return Column(name or self.name, expression, self._rows)

    @functools.cached_property
    def series(self) -> pl.Series:
        return self._rows.select(self.expression).to_series()

    @functools.cached_property
    def values(self) -> list[str]:
        """One for each row, empty where it is missing."""
        return ["" if not value or value in MISSING else value.strip() for value in self.series.to_list()]

    @functools.cached_property
    def ids(self) -> list[str]:
        """The same, without what a spreadsheet rounded."""
        return clean_ids(self.series)[0].fill_null("").to_list()

    @functools.cached_property
    def filled(self) -> list[str]:
        return list(filter(None, self.values))

    def share(self, pattern: str) -> float:
        """Of the filled values, those in which the pattern is found."""
        return sum(map(bool, map(re.compile(pattern).search, self.filled))) / max(len(self.filled), 1)

    def unwrapped(self) -> "Column":
        """Without the quotes that a tool put around each value, or the x that rtweet puts before ids."""
        if self.share(_WRAPPED) > 0.5:
            return self.derived(self.expression.str.replace(_WRAPPED, "$1$2"))
        if key_of(self.name).endswith("id") and self.share(r"^x\d+$") > 0.5:
            return self.derived(self.expression.str.replace(r"^x(\d+)$", "$1"))
        return self

    @functools.cached_property
    def words_a_row(self) -> float:
        """Outside links. In scripts without spaces, two characters count as a word."""
        texts = [_LINK.sub("", value[:500]) for value in self.filled[:: len(self.filled) // 50 + 1]]
        words = [re.findall(r"[\u0e00-\u0eff\u3040-\u9fff]{2}|(?<!\S)[^\s\w]?[^\W\d_]{2}", t) for t in texts]
        return sum(map(len, words)) / max(len(texts), 1)

    @property
    def is_varied(self) -> bool:
        """Unlike a label or a page's fixed heading."""
        return len(self.filled) < 3 or len(set(self.filled)) > max(1, len(self.filled) // 10)

    @property
    def is_display_name(self) -> bool:
        """Handles have no spaces, and not all of them are capitalised words."""
        return self.share(r"\s") > 0.05 or self.share(r"^[A-Z][a-z]+$") == 1


def columns_of(table: Mapping[str, pl.Series]) -> dict[str, Column]:
    """A column of printed dicts or JSON gives way to the fields inside it."""
    rows = pl.DataFrame({COLUMN_PREFIX + name: values.head(SAMPLE_ROWS) for name, values in table.items()})
    columns = {}
    for name in table:
        column = Column(name, pl.col(COLUMN_PREFIX + name), rows)
        if column.filled and column.filled[0].startswith(("User(_api=", "Status(_api=")):
            column = column.derived(column.expression.str.extract(TWEEPY_JSON))
        cells = column.filled[:: len(column.filled) // _PRINTED_CELLS + 1]
        printed = cells and all(cell.startswith("{") for cell in cells) and words_of(name) != "text"
        paths = dict.fromkeys(path for cell in cells for path in printed_paths(cell)) if printed else {}
        for path in paths:
            inner = ".".join((name, *path))
            columns[inner] = column.derived(printed_value(column.expression, path), inner)
        if not paths:
            columns[name] = column
    return columns


def joined(columns: Sequence[Column], separator: str) -> Column:
    """Leaves out the parts that are missing or removed, unless all are."""
    cells = [column.expression for column in columns]
    parts = [pl.when(~cell.is_in(MISSING), ~cell.str.contains(PLACEHOLDER)).then(cell) for cell in cells]
    whole = pl.concat_str(parts, separator=separator, ignore_nulls=True).replace("", None)
    name = "+".join([columns[0].name, *(column.name.rpartition(".")[2] for column in columns[1:])])
    return columns[0].derived(pl.coalesce(whole, *cells), name)


def distinct(*columns: Iterable[str]) -> list[int]:
    """How many distinct values each column has, then how many rows, among the rows that fill them all."""
    rows = [row for row in zip(*columns, strict=True) if all(row)]
    return [*(len({row[place] for row in rows}) for place in range(len(columns))), len(set(rows))]


def mostly(facts: Iterable[bool]) -> bool:
    listed = list(facts)
    return 2 * sum(listed) > len(listed)
