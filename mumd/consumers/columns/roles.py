"""Turns a table's columns into the columns of a post."""

from collections.abc import Mapping

import polars as pl

from mumd.consumers.columns import names
from mumd.consumers.columns.choice import choose_columns, listed
from mumd.consumers.columns.repairs import LITERAL, has_bare_marks, repaired_text
from mumd.consumers.columns.sample import Column, columns_of
from mumd.consumers.decoding.ids import MISSING
from mumd.consumers.decoding.parsed_records import ROW_SCHEMA
from mumd.consumers.errors import BadRecord
from mumd.consumers.formats.base import COLUMN_PREFIX, GENERIC_FORMATS, TABLE_FORMATS, TableFormat
from mumd.records import OPTIONAL_SCHEMA
from mumd.settings.inputs import InputSettings

_FALSE = sorted({"false", "f", "no", "0", "0.0", *map(str.lower, MISSING)})
_ROW_NUMBER = r"^\d{1,7}(?:\.0)?$"
_MAIN = ("id", "user", "time", "text")


class ColumnRoles:
    """Chosen from a table's first rows, as strings. `syntax` is csv, tsv, or plain for JSON and frames."""

    def __init__(self, sample: Mapping[str, pl.Series], settings: InputSettings, syntax: str) -> None:
        columns = columns_of(sample)
        self.format = _format_of(list(sample), settings.format)
        # mumd's own JSON is taken as it is. Any of its fields may be in only a few of the records.
        guess = names.guess(list(columns), {})._asdict()
        own_names = all(guess[role] == role or (role in ("id", "time") and not guess[role]) for role in guess)
        self._as_is = own_names and syntax == "plain"
        fields = {role: name or "" for role, name in guess.items() if self._as_is} | settings.fields
        self.roles = roles = choose_columns(columns, fields, settings)
        values = {role: column.expression for role, column in roles.items()}
        if syntax == "plain":
            taken = {name.partition(".")[0] for name in sample} | settings.fields.keys() | roles.keys()
            values |= {
                role: pl.col(COLUMN_PREFIX + role) for role in names.NAMES.keys() & ROW_SCHEMA.keys() - taken
            }
        values["retweet"] = ~values.get("retweet", pl.lit("")).str.to_lowercase().is_in(_FALSE)
        if "text" not in settings.fields:
            values |= _from_original(columns, roles["text"], values["retweet"])
        own = {role: value for role, value in self.format.values.items() if role not in settings.fields}
        values |= {role: value(values.get(role, pl.lit(None, pl.String))) for role, value in own.items()}
        from_x = bool(self.format.name) or (
            "id" in roles and names.key_of(roles["id"].name) in names.TWEET_IDS
        )
        if "id" in values and not self._as_is:
            values["native"] = values["id"].str.contains(r"^\d{10,}$|://" if from_x else "://")
            values["numbered"] = values["id"].str.contains(_ROW_NUMBER) & (syntax != "plain")
        if self._as_is and OPTIONAL_SCHEMA.keys() <= columns.keys():  # as `mumd publish` writes them
            values |= {name: columns[name].expression for name in OPTIONAL_SCHEMA}
            values["native"] = values["native"].str.to_lowercase() == "true"
        if "visibility" in columns:
            values["private"] = columns["visibility"].expression.is_in(["private", "direct"])
        self._values = [
            values.get(name, pl.lit(None)).cast(kind, strict=False).alias(name)
            for name, kind in ROW_SCHEMA.items()
        ]
        used = {
            alias: alias.removeprefix(COLUMN_PREFIX)
            for one in self._values
            for alias in one.meta.root_names()
        }
        by_key = {names.key_of(name): name for name in sample if self.format.values} | {
            name: name for name in sample
        }
        self._sources = {alias: by_key.get(name, name) for alias, name in used.items()}
        self.columns = list(dict.fromkeys(self._sources.values()))
        self._printed = roles["text"].share(LITERAL) > 0.5
        self._escaped = bool(self.format.name) or (not self._as_is and _is_escaped(roles, from_x, own_names))
        self.description = self.format.name or syntax
        if settings.fields or not self._as_is:
            pairs = [f"{role}={roles[role].name}" for role in (*_MAIN, "handle") if role in roles]
            lacking = [f"no {role}" for role in ("id", "time") if role not in roles]
            self.description += f" ({', '.join(pairs + lacking)})"

    def columns_of(self, *roles: str) -> set[str]:
        aliases = (
            alias
            for role in roles
            if role in self.roles
            for alias in self.roles[role].expression.meta.root_names()
        )
        return {alias.removeprefix(COLUMN_PREFIX) for alias in aliases}

    def select(self, table: Mapping[str, pl.Series]) -> pl.DataFrame:
        """From `columns`, as strings, to ROW_SCHEMA."""
        # The prefix keeps polars from reading a name like ^a$ or * as a pattern.
        absent = pl.Series(dtype=pl.String).clear(len(next(iter(table.values()))))
        cells = {alias: table.get(name, absent) for alias, name in self._sources.items()}
        rows = pl.DataFrame(cells).lazy().select(self._values).collect()
        if self._as_is:
            return rows
        return rows.with_columns(repaired_text(rows["text"], self._printed, self._escaped))


def _format_of(columns: list[str], wanted: str | None) -> TableFormat:
    fitting = (known for known in TABLE_FORMATS if known.signature <= {*columns, *map(names.key_of, columns)})
    found = next((known for known in fitting if wanted in (None, known.name)), TableFormat("", frozenset()))
    if wanted not in (None, found.name, *GENERIC_FORMATS):
        raise BadRecord("unknown_format", f"is not {wanted}, as --format says: it has {listed(columns)}")
    return found


def _from_original(columns: Mapping[str, Column], text: Column, marked: pl.Expr) -> dict[str, pl.Expr]:
    """A retweet's own text is cut, so the original's stands in for it where a column has that."""
    texts, authors = (
        [pl.when(~cell.str.to_lowercase().is_in(_FALSE)).then(cell) for cell in cells]
        for cells in (
            [columns[name].unwrapped().expression for name in found]
            for found in names.of_original(columns, text.name)
        )
    )
    values = {}
    if texts or authors:
        values["original"] = pl.coalesce(*authors, text.expression.str.extract(r"^(?:b['\"])?RT @(\w+)"))
    if texts:
        values["text"] = pl.coalesce(*texts, text.expression)
        values["retweet"] = marked | pl.coalesce(texts).is_not_null()
    return values


def _is_escaped(roles: Mapping[str, Column], from_x: bool, plain: bool) -> bool | None:
    """Whether the texts have Twitter's &amp; for &. None if each text must show that for itself."""
    texts = roles["text"].series
    bare, escaped = has_bare_marks(texts).sum(), texts.str.contains(r"&#?\w{2,4};").sum()
    # Other platforms' ids, or mumd's own names without X's ids, speak against it.
    foreign = "id" in roles and roles["id"].share("://") > 0.5
    if (
        (bare and escaped <= 2 * bare)
        or foreign
        or (plain and not ("id" in roles and roles["id"].share(r"^\d{15}")))
    ):
        return False
    return True if from_x else None
