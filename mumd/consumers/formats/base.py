"""What a format declares: the fields of its JSON records, or the columns of its table."""

import html
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, get_type_hints

import msgspec
import polars as pl

from mumd.records import AccountChange, Deletion, HandleChange


class Post(msgspec.Struct, gc=False, array_like=True):
    id: str | None
    user: str | None
    handle: str | None
    time: str | None  # in any spelling
    text: str | None
    lang: str | None = None
    place: str | None = None
    retweet: bool = False
    original: str | None = None  # these three as in OPTIONAL_SCHEMA
    edits: str | None = None
    native: bool = True


class Notice(NamedTuple):
    kind: str  # a fixed word, never one taken from the record: it names a counter
    change: Deletion | AccountChange | HandleChange | None = None
    time: str | None = None  # of the change, in any spelling


class Skip(NamedTuple):
    """A sound post that must not be profiled."""

    reason: str


# Bytes are a JSON record inside this one, of any format.
Item = Post | Notice | Skip | bytes
Items = Iterable[Item]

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


_QUOTED = re.compile(r'(?is)<(blockquote|\w+(?= class="[^"<>]*quote-inline))\b.*?(?:</\1>|\Z)')
_BREAK = re.compile(r"(?i)<(?:br|/?(?:p|li|ul|ol|div|pre|h[1-6]))\b[^<>]*>")
_TAG, _SPACES = re.compile(r"<[^<>]*>"), re.compile("  +")


def html_text(markup: str) -> str:
    """Without what the post quotes. Paragraphs and breaks become spaces, and other tags do not."""
    own = _QUOTED.sub(" ", markup) if "quote" in markup else markup
    return _SPACES.sub(" ", html.unescape(_TAG.sub("", _BREAK.sub(" ", own)))).strip()


def edited(post: Post, versions: Sequence[Scalar]) -> Post:
    """The post under the id of its first version, given the ids of those that are known, oldest first."""
    first, *later = dict.fromkeys(filter(None, [*map(text_of, versions), post.id])) or [None]
    post.id, post.edits = first, " ".join(filter(None, later)) or None
    return post


def deletion(post: str | None, user: str | None = None) -> Notice:
    return Notice("delete", Deletion(post, user) if post else None)


_STATUSES = {"delete": "deleted", "protect": "protected", "suspend": "suspended"}
# X's notices about an account, with the status that each gives, and whether it lifts it instead.
ACCOUNT_NOTICES = {
    f"user_{un}{verb}": (status, bool(un)) for verb, status in _STATUSES.items() for un in ("", "un")
}


def account_notice(kind: str, user: str | None, time: str | None) -> Notice:
    return Notice(kind, AccountChange(user, *ACCOUNT_NOTICES[kind]) if user else None, time)


class Record(msgspec.Struct, gc=False):
    """The part of a JSON object that we need. Its required fields are what it is recognised by."""


class OtherFormat(ValueError):
    """Raised by a reader for a record that has its fields, but turns out not to be its own."""


class JsonFormat(NamedTuple):
    name: str
    keys: frozenset[str]
    decode: Callable[[bytes], Any]
    read: Callable[[Any], Items]
    nestable: bool  # it is distinct enough to be looked for inside records of unknown formats


JSON_FORMATS: list[JsonFormat] = []
COLUMN_PREFIX = "column:"
WRAPPER = "wrapper"  # the format of records that only hold others, and so are opened whatever --format says
_Read = TypeVar("_Read", bound=Callable[[Any], Items])


def reads(format_name: str, kind: Any = None, nestable: bool = True) -> Callable[[_Read], _Read]:
    """Register a function for the records that decode as `kind`, by default its parameter's type."""

    def register(read: _Read) -> _Read:
        struct = kind or get_type_hints(read)["record"]
        keys = frozenset(part.encode_name for part in msgspec.structs.fields(struct) if part.required)
        JSON_FORMATS.append(
            JsonFormat(format_name, keys, msgspec.json.Decoder(struct).decode, read, nestable)
        )
        return read

    return register


def notice(format_name: str, key: str) -> None:
    """Register the notices that are an object under this one key, and need only be counted."""
    fields: list[Any] = [(key, dict[str, Any]), ("text", None, None)]  # with a text, it is a post
    reads(format_name, msgspec.defstruct("Bare", fields), nestable=False)(lambda _: [Notice(key)])


def column(key: str) -> pl.Expr:
    """A table's column by `names.key_of` its name, all null if it is absent."""
    return pl.col(COLUMN_PREFIX + key)


@dataclass(frozen=True, eq=False)
class TableFormat:
    """A tool's table of tweets. Their texts have Twitter's &amp;."""

    name: str
    signature: frozenset[str]  # the columns that it is recognised by: their names, or `names.key_of` them
    values: Mapping[str, Callable[[pl.Expr], pl.Expr]] = field(
        default_factory=dict
    )  # from a role's usual value
    # For a table without a header: its columns, and a pattern that each cell of a row matches.
    headerless: Mapping[str, str] = field(default_factory=dict)
    lossy: bool = False  # it is known to hold stray bytes, which are replaced and cost no post


TABLE_FORMATS: list[TableFormat] = []
GENERIC_FORMATS = ("plain", "csv", "tsv", "parquet")  # all read by the usual names of their columns


def format_names() -> list[str]:
    names = {known.name for known in JSON_FORMATS} | {known.name for known in TABLE_FORMATS}
    return sorted(names - {WRAPPER} | {*GENERIC_FORMATS})
