"""Every table that can be exported, as a stream of data frames, and the writing of it."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import get_args

import msgspec.inspect
import numpy as np
import polars as pl
from scipy import sparse

from mumd.arrays import Floats
from mumd.errors import MumdError
from mumd.query.catalogue import NO_GROUP, Catalogue, ProfileTable
from mumd.query.errors import BadQuestion
from mumd.query.lookup import Lookup
from mumd.query.periods import Span, Unit, period_starts
from mumd.query.replies import TopicSummary
from mumd.query.stories.listing import stories
from mumd.query.stories.replies import StorySummary
from mumd.query.stories.timeline import timeline
from mumd.query.themes import theme_columns
from mumd.query.topics import topics
from mumd.query.users.history import in_chunks, period_labels
from mumd.query.users.profiles import recent_labels
from mumd.tables import write_csv

_TIME = pl.Datetime("ms", "UTC")
_DECIMALS = 6


def _walk(lookup: Lookup) -> Iterator[tuple[ProfileTable, Catalogue]]:
    """An empty table comes first, so that a state without users still gives the columns."""
    catalogue = lookup.catalogue()
    yield catalogue.table([], []), catalogue
    yield from ((table, catalogue) for table in lookup.walk(catalogue))


def _times(seconds: Floats | Sequence[float]) -> pl.Series:
    return (pl.Series(seconds, dtype=pl.Float64).fill_nan(None) * 1000).cast(pl.Int64).cast(_TIME)


def _people(table: ProfileTable) -> pl.DataFrame:
    columns = {
        "user": pl.Series(table.users, dtype=pl.String),
        "handle": pl.Series(table.handles, dtype=pl.String),
        "posts": table.posts,
        "latest": _times(table.latest),
        "group": pl.Series(table.groups, dtype=pl.Int64).replace(NO_GROUP, None),
    }
    return pl.DataFrame(columns)


def _percent(shares: Floats) -> Floats:
    return (100 * shares).round(_DECIMALS)


def _wide(lookup: Lookup, shares: Callable[[ProfileTable], Floats]) -> Iterator[pl.DataFrame]:
    for table, _ in _walk(lookup):
        columns = zip(table.topics.tolist(), np.ascontiguousarray(_percent(shares(table)).T), strict=True)
        yield _people(table).hstack([pl.Series(f"topic_{id}", column) for id, column in columns])


def _interests(lookup: Lookup) -> Iterator[pl.DataFrame]:
    for table, catalogue in _walk(lookup):
        rows, columns = np.nonzero(table.lifetime)
        sets, choices = recent_labels(table, catalogue, lookup.labels)
        yield _people(table)[["user", "posts"]][rows].with_columns(
            topic=table.topics[columns],
            label=_labels([catalogue.labels], catalogue).gather(columns),
            share=_percent(table.lifetime[rows, columns]),
            recent=_percent(table.recent[rows, columns]),
            recent_label=_labels(sets, catalogue).gather(choices[rows] * len(table.topics) + columns),
            subject=catalogue.is_subject[columns],
            theme=pl.Series(catalogue.themes.tolist(), dtype=pl.String).gather(columns),
        )


def _labels(sets: Sequence[dict[int, str]], catalogue: Catalogue) -> pl.Series:
    """Sets × topics, row after row."""
    ids = catalogue.topics.tolist()
    return pl.Series([labels.get(id) for labels in sets for id in ids], dtype=pl.String)


def _themes(lookup: Lookup) -> Iterator[pl.DataFrame]:
    for table, catalogue in _walk(lookup):
        names, matrix = theme_columns(catalogue)
        lifetime, recent = table.lifetime @ matrix, table.recent @ matrix
        rows, columns = np.nonzero(lifetime)
        yield _people(table)[["user", "posts"]][rows].with_columns(
            theme=pl.Series(names, dtype=pl.String).gather(columns),
            share=_percent(lifetime[rows, columns]),
            recent=_percent(recent[rows, columns]),
        )


def _history(lookup: Lookup, by: Unit | None, span: Span) -> Iterator[pl.DataFrame]:
    for table, catalogue in _walk(lookup):
        for part in in_chunks(table) if table.users else [table]:
            yield _history_of(part.users, lookup, catalogue, by or "month", span)


def _history_of(users: list[str], lookup: Lookup, catalogue: Catalogue, by: Unit, span: Span) -> pl.DataFrame:
    """Posts without a date come last, with no period and the lifetime labels."""
    posts = lookup.history(users, span)
    is_dated = ~np.isnan(posts.times)
    starts, places = np.unique(period_starts(posts.times[is_dated], by), return_inverse=True)
    labels = [*period_labels(lookup, catalogue, starts, by), catalogue.labels]
    periods = np.full(len(is_dated), len(starts))
    periods[is_dated] = places
    # A pair is a user and a period.
    pairs, pair_of, counts = np.unique(
        posts.rows.astype(np.int64) * len(labels) + periods, return_inverse=True, return_counts=True
    )
    post, place = np.nonzero(posts.weights)
    rows, columns, (shares,) = catalogue.shares(
        pair_of[post], posts.topics[post, place], posts.weights[post, place]
    )
    cells = sparse.csr_array((shares, (rows, columns)), (len(pairs), len(catalogue.topics))).tocoo()
    user, period = np.divmod(pairs[cells.row], len(labels))
    return pl.DataFrame(
        {
            "user": pl.Series(users, dtype=pl.String).gather(user),
            "period": _times(np.append(starts, np.nan)).dt.date().gather(period),
            "posts": counts[cells.row],
            "topic": catalogue.topics[cells.col],
            "label": _labels(labels, catalogue).gather(period * len(catalogue.topics) + cells.col),
            "share": _percent(cells.data),
        }
    )


def _records(records: Sequence[msgspec.Struct], kind: type[msgspec.Struct]) -> list[pl.DataFrame]:
    schema = {field.name: _dtype(field.type) for field in msgspec.inspect.type_info(kind).fields}  # type: ignore[attr-defined]
    return [pl.DataFrame([msgspec.structs.asdict(record) for record in records], schema)]


def _dtype(kind: msgspec.inspect.Type) -> pl.DataType:
    if isinstance(kind, msgspec.inspect.UnionType):
        return _dtype(kind.types[0])
    if isinstance(kind, msgspec.inspect.ListType):
        return pl.List(_dtype(kind.item_type))
    plain = {
        "IntType": pl.Int64(),
        "FloatType": pl.Float64(),
        "BoolType": pl.Boolean(),
        "DateTimeType": _TIME,
    }
    return plain.get(type(kind).__name__, pl.String())


def _timeline(lookup: Lookup, by: Unit | None, span: Span) -> list[pl.DataFrame]:
    found = timeline(lookup, None, (), by, span, lookup.labels)
    rows = [
        (time, series.kind, series.id, label, posts)
        for series in found.series
        for time, posts, label in zip(
            series.times, series.posts, series.labels or repeat(series.label), strict=False
        )
    ]
    schema = {"time": float, "kind": str, "id": int, "label": str, "posts": int}
    table = pl.DataFrame(rows, schema, orient="row").sort("time", "kind", "id")
    starts = table["time"].to_numpy()
    seconds = (
        period_starts(starts, found.by, later=1) - starts
        if found.by in get_args(Unit)
        else np.full(len(starts), found.period)
    )
    return [table.with_columns(time=_times(starts)).insert_column(1, pl.Series("seconds", seconds))]


_OVER_TIME: dict[str, Callable[[Lookup, Unit | None, Span], Iterable[pl.DataFrame]]] = {
    "history": _history,
    "timeline": _timeline,
}
_OF_ALL_TIME: dict[str, Callable[[Lookup], Iterable[pl.DataFrame]]] = {
    "profiles": lambda lookup: _wide(lookup, lambda table: table.lifetime),
    "recent": lambda lookup: _wide(lookup, lambda table: table.recent),
    "interests": _interests,
    "themes": _themes,
    "groups": lambda lookup: (_people(table)[["user", "group"]] for table, _ in _walk(lookup)),
    "topics": lambda lookup: _records(topics(lookup, merged=True), TopicSummary),
    "stories": lambda lookup: _records(stories(lookup).stories, StorySummary),
}
TABLES = [*_OF_ALL_TIME, *_OVER_TIME]


def frames(lookup: Lookup, table: str, by: Unit | None, span: Span) -> Iterable[pl.DataFrame]:
    if table not in TABLES:
        raise BadQuestion(f"There is no table {table}: choose from {', '.join(TABLES)}.")
    if table in _OVER_TIME:
        return _OVER_TIME[table](lookup, by, span)
    if by or span:
        raise BadQuestion(
            f"The table {table} covers all time: only {' and '.join(_OVER_TIME)} take a period."
        )
    return _OF_ALL_TIME[table](lookup)


def export(chunks: Iterable[pl.DataFrame], path: Path) -> int:
    """Returns the number of rows. The file appears only when it is whole."""
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise MumdError(f"Cannot tell the format of {path}: end its name with {', '.join(_WRITERS)}.")
    if not path.parent.is_dir():
        raise MumdError(f"There is no folder {path.parent}.")
    sizes: list[int] = []

    def counted(frame: pl.DataFrame) -> pl.DataFrame:
        sizes.append(len(frame))
        return frame

    with tempfile.TemporaryDirectory(".partial", f".{path.name}.", path.parent) as folder:
        write(map(counted, chunks), Path(folder) / "whole")
        (Path(folder) / "whole").replace(path)
    return sum(sizes)


def _write_csv(chunks: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for number, frame in enumerate(chunks):
            lists = pl.selectors.list().cast(pl.List(pl.String)).list.join(" ")
            write_csv(frame.with_columns(lists), file, header=number == 0)


def _write_json_lines(chunks: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for frame in chunks:
            frame.write_ndjson(file)


def _write_parquet(chunks: Iterable[pl.DataFrame], path: Path) -> None:
    parts = []
    for number, frame in enumerate(chunks):
        parts.append(path.with_name(f"{number}.parquet"))
        frame.write_parquet(parts[-1], compression="lz4", statistics=False)
    pl.scan_parquet(parts, glob=False).sink_parquet(path)


_WRITERS = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".parquet": _write_parquet,
}
