"""What a format declares: the shapes of its JSON records, or the columns of its table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, get_type_hints

import msgspec
import polars as pl


class Post(msgspec.Struct, gc=False, array_like=True):
    id: str | None
    user: str | None
    handle: str | None
    time: str | None  # in any spelling
    text: str | None
    lang: str | None = None
    place: str | None = None
    retweet: bool = False


class Notice(NamedTuple):
    kind: str  # a fixed word, never one taken from the record: it names a counter
    deleted_post: str | None = None
    deleted_user: str | None = None


class Skip(NamedTuple):
    """A sound post that must not be profiled."""

    reason: str


# Bytes are a JSON record inside this one, of any format.
Items = Iterable[Post | Notice | Skip | bytes]

# An id or a time as writers leave it. A dict is mongoexport's wrapping: {"$numberLong": "12"}.
Scalar = str | int | float | dict[str, Any] | None


def text_of(value: Scalar) -> str | None:
    while isinstance(value, dict):
        value = next(iter(value.values()), None)
    return None if value is None else str(value)


ESCAPES = {"&lt;": "<", "&gt;": ">", "&amp;": "&"}  # Twitter has no others. &amp; must come last.


def unescaped(text: str | None) -> str | None:
    if text and "&" in text:
        for escape, character in ESCAPES.items():
            text = text.replace(escape, character)
    return text


class Record(msgspec.Struct, gc=False):
    """The part of a JSON object that we need. Its required fields are what it is recognised by."""


class OtherFormat(ValueError):
    """Raised by a reader for a record that has its shape, but turns out not to be its own."""


class JsonFormat(NamedTuple):
    format: str
    keys: frozenset[str]
    decode: Callable[[bytes], Any]
    read: Callable[[Any], Items]


JSON_FORMATS: list[JsonFormat] = []
COLUMN_PREFIX = "column:"
WRAPPER = "wrapper"  # the format of records that only hold others, and so are opened whatever --format says
_Read = TypeVar("_Read", bound=Callable[[Any], Items])


def reads(format_name: str, kind: Any = None) -> Callable[[_Read], _Read]:
    """Register a function for the records that decode as `kind`, by default its parameter's type."""

    def register(read: _Read) -> _Read:
        struct = kind or get_type_hints(read)["record"]
        keys = frozenset(part.encode_name for part in msgspec.structs.fields(struct) if part.required)
        JSON_FORMATS.append(JsonFormat(format_name, keys, msgspec.json.Decoder(struct).decode, read))
        return read

    return register


def notice(format_name: str, key: str) -> None:
    """Register the notices that are an object under this one key, and need only be counted."""
    fields: list[Any] = [(key, dict[str, Any]), ("text", None, None)]  # with a text, it is a post
    reads(format_name, msgspec.defstruct("Bare", fields))(lambda _: [Notice(key)])


def column(key: str) -> pl.Expr:
    """A table's column by its key, all null if it is absent. `pl.col` gives a role's usual value."""
    return pl.col(COLUMN_PREFIX + key)


@dataclass(frozen=True, eq=False)
class TableFormat:
    """A tool's table, where the usual names of columns are not enough. Keys are `columns.key_of`'s."""

    format: str
    signature: frozenset[str]  # the columns that it is recognised by
    values: Mapping[str, pl.Expr] = field(default_factory=dict)  # by role
    escaped: bool = False  # its text has Twitter's &amp;
    # For a table without a header: its columns, and a pattern that each cell of a row matches.
    headerless: Mapping[str, str] = field(default_factory=dict)
    lossy: bool = False  # it is known to hold stray bytes, which are replaced and cost no post


TABLE_FORMATS: list[TableFormat] = []
GENERIC_FORMATS = ("plain", "csv", "tsv", "parquet")  # all read by the usual names of their columns


def format_names() -> list[str]:
    names = {shape.format for shape in JSON_FORMATS} | {dialect.format for dialect in TABLE_FORMATS}
    return sorted(names - {WRAPPER} | {*GENERIC_FORMATS})
