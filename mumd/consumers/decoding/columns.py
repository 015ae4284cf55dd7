"""Finds which column of a table, or field of a flat JSON record, plays which role."""

import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from mumd.consumers.errors import BadRecord
from mumd.consumers.formats.base import COLUMN_PREFIX, ESCAPES, GENERIC_FORMATS, TABLE_FORMATS, TableFormat
from mumd.settings.inputs import ROLES, InputSettings

_HANDLES = (
    "handle screenname userscreenname authorscreenname authorusername userusername username userhandle "
    "authorhandle twitterhandle accountacct fromuser user author account authorname usuario autor"
)
_ORIGINALS = "retweetedstatusextendedtweetfulltext retweetedstatusfulltext retweetedstatustext retweettext"
# For each role, the usual names as `key_of` gives them, best first.
NAMES = {
    "id": "idstr tweetidstr tweetid statusid postid id messageid uri",
    "user": "useridstr userid authorid fromuseridstr fromuserid accountid authordid did user "
    f"{_HANDLES} name",
    "handle": _HANDLES,
    "time": "createdat tweetcreatedat tweetcreated created datetime timestamp timestampms tweettime "
    "tweetdate postedat postedtime publishedat publishdate createdutc datecreated creationdate dateutc "
    "timeutc tweetat time date ts fecha",
    "text": "notetweettext extendedtweetfulltext fulltext text tweettext rawcontent tweet tweetcontent "
    "content posttext originaltweet tweets body message texto",
    "lang": "lang language tweetlanguage tweetlang",
    "place": "placefullname geofullname placename place tweetlocation location",
    "retweet": "isretweet retweet referencedtweetsretweetedid retweetedstatusidstr retweetedstatusid "
    "retweetstatusid retweetedtweet",
}
_TWITTER_IDS = {"idstr", "tweetidstr", "tweetid", "statusid"}
_NEEDED = {"text": "no_text", "user": "no_author"}
_SHOWN_COLUMNS = 40
_NOT_MARKED = ["", "false", "f", "no", "0", "0.0", "na", "nan", "none", "null"]
_ABSENT = pl.lit(None, pl.String)
PLAIN = TableFormat("plain", frozenset())


def key_of(name: str) -> str:
    """A name without its case, its punctuation, or mongoexport's `.$date` and the like."""
    return re.sub(r"\.\$\w+|[\s._:/@#()'\ufeff-]", "", name.casefold())


@dataclass(frozen=True)
class ColumnRoles:
    """Equal layouts read the same columns in the same way."""

    dialect: TableFormat
    roles: tuple[tuple[str, tuple[str, ...]], ...]  # each with its columns
    extras: tuple[tuple[str, str | None], ...]  # the columns that the dialect's expressions use
    overridden: frozenset[str]
    escaped: bool

    @property
    def columns(self) -> list[str]:
        named = [column for _, columns in self.roles for column in columns]
        return list(dict.fromkeys([*named, *(column for _, column in self.extras if column)]))

    def describe(self, otherwise: str = "plain") -> str:
        pairs = [f"{role}={columns[-1]}" for role, columns in self.roles if columns not in ((), (role,))]
        name = otherwise if self.dialect is PLAIN else self.dialect.format
        return name + (f" ({', '.join(pairs)})" if pairs else "")

    def select(self, table: Iterable[pl.Series]) -> pl.DataFrame:
        """From `columns`, in their order and as strings, to one column for each role."""
        # They go by number, since polars would read a name like ^a$ or * as a pattern.
        rows = pl.DataFrame({str(place): column for place, column in enumerate(table)}).lazy()
        for step in self._steps:
            rows = rows.with_columns(step)
        return rows.select(ROLES).collect()

    @functools.cached_property
    def _steps(self) -> list[list[pl.Expr]]:
        places = {name: pl.col(str(place)) for place, name in enumerate(self.columns)}
        usual = [_merged(role, [places[name] for name in names]).alias(role) for role, names in self.roles]
        extras = [(places[name] if name else _ABSENT).alias(alias) for alias, name in self.extras]
        own = [
            value.alias(role) for role, value in self.dialect.values.items() if role not in self.overridden
        ]
        text = pl.col("text").str.replace_many(list(ESCAPES), list(ESCAPES.values()))
        marked = ~pl.col("retweet").str.to_lowercase().is_in(_NOT_MARKED)
        return [usual + extras, own, [marked.fill_null(False), *[text] * self.escaped]]


def _merged(role: str, parts: list[pl.Expr]) -> pl.Expr:
    """A date joined to its time of day, or else the first of the columns to have a value."""
    if len(parts) < 2:
        return parts[0] if parts else _ABSENT
    if role == "time":
        date, time = parts
        is_clock = time.str.contains(r"^\s*\d\d?:\d\d")
        return pl.when(is_clock).then(date + " " + time).otherwise(pl.coalesce(time, date))
    return pl.coalesce(*(pl.when(~part.is_in(["", "NA"])).then(part) for part in parts[:-1]), parts[-1])


def find_layout(names: Sequence[str], settings: InputSettings) -> ColumnRoles:
    # MongoDB's _id must not hide id, so of two names with one key the later in the alphabet wins.
    by_key = {key_of(name): name for name in sorted(names, key=str.lower)}
    dialect = _dialect(by_key, settings.format)
    roles = {role: _usual(NAMES[role], by_key)[:1] for role in ROLES}
    roles |= {"text": _texts(by_key), "time": _times(by_key)}
    for role, name in settings.fields.items():
        if name and name not in names and key_of(name) not in by_key:
            raise BadRecord("no_such_field", f"has no {name}, which --field names, among {listed(names)}")
        roles[role] = ((name if name in names else by_key[key_of(name)]),) if name else ()
    if "handle" not in settings.fields:
        roles["handle"] = tuple(name for name in _usual(_HANDLES, by_key) if name not in roles["user"])[:1]
    for role, reason in _NEEDED.items():
        if not roles[role] and not (role == "user" and settings.user):
            raise BadRecord(reason, _advice(role, names))
    used = {name for value in dialect.values.values() for name in value.meta.root_names()} - set(ROLES)
    extras = tuple((name, by_key.get(name.removeprefix(COLUMN_PREFIX))) for name in sorted(used))
    escaped = dialect.escaped or any(key_of(name) in _TWITTER_IDS for name in roles["id"])
    return ColumnRoles(dialect, tuple(roles.items()), extras, frozenset(settings.fields), escaped)


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(name[:40] for name in names[:_SHOWN_COLUMNS])
    return (shown or "no fields") + (", ..." if len(names) > _SHOWN_COLUMNS else "")


def _dialect(by_key: dict[str, str], wanted: str | None) -> TableFormat:
    fitting = (dialect for dialect in TABLE_FORMATS if dialect.signature <= by_key.keys())
    dialect = next((dialect for dialect in fitting if wanted in (None, dialect.format)), PLAIN)
    if wanted not in (None, dialect.format, *GENERIC_FORMATS):
        raise BadRecord(
            "unknown_format", f"is not {wanted}, as --format says: it has {listed([*by_key.values()])}"
        )
    return dialect


def _usual(keys: str, by_key: dict[str, str]) -> tuple[str, ...]:
    return tuple(by_key[key] for key in dict.fromkeys(keys.split()) if key in by_key)


def _texts(by_key: dict[str, str]) -> tuple[str, ...]:
    """The API fills its longer fields only for long posts, so `text` stands behind them."""
    api = _usual("notetweettext extendedtweetfulltext fulltext text", by_key)
    return _usual(_ORIGINALS, by_key) + (api or _usual(NAMES["text"], by_key)[:1])


def _times(by_key: dict[str, str]) -> tuple[str, ...]:
    best, pair = _usual(NAMES["time"], by_key)[:1], _usual("date time", by_key)
    return pair if best and best[0] in pair else best


def _advice(role: str, names: Sequence[str]) -> str:
    if role == "text":
        return f"has no text among {listed(names)}; name it with --field text=NAME"
    return f"has no author among {listed(names)}; name it with --field user=NAME, or give one with --user"
