"""Every table that can be exported, as a stream of data frames, and the writing of it."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec.inspect
import numpy as np
import polars as pl

from mumd.arrays import Floats
from mumd.errors import MumdError
from mumd.query import summaries
from mumd.query.catalogue import NO_GROUP, Catalogue, ProfileTable
from mumd.query.lookup import Lookup
from mumd.query.replies import StorySummary, TopicSummary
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
        labels = pl.Series([catalogue.labels[id] for id in table.topics.tolist()], dtype=pl.String)
        yield _people(table)[["user", "posts"]][rows].with_columns(
            topic=table.topics[columns],
            label=labels.gather(columns),
            share=_percent(table.lifetime[rows, columns]),
            recent=_percent(table.recent[rows, columns]),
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


def _timeline(lookup: Lookup) -> list[pl.DataFrame]:
    timeline = summaries.timeline(lookup)
    labels = {("topic", id): label for id, label in lookup.catalogue().labels.items()}
    labels |= {("story", story.id): story.label for story in summaries.stories(lookup)}
    rows = [
        (time, timeline.period, series.kind, series.id, labels.get((series.kind, series.id)), posts)
        for series in timeline.series
        for time, posts in zip(series.times, series.posts, strict=True)
    ]
    schema = {"time": float, "seconds": float, "kind": str, "id": int, "label": str, "posts": int}
    table = pl.DataFrame(rows, schema, orient="row").sort("time", "kind", "id")
    return [table.with_columns(time=_times(table["time"].to_numpy()))]


TABLES: dict[str, Callable[[Lookup], Iterable[pl.DataFrame]]] = {
    "profiles": lambda lookup: _wide(lookup, lambda table: table.lifetime),
    "recent": lambda lookup: _wide(lookup, lambda table: table.recent),
    "interests": _interests,
    "groups": lambda lookup: (_people(table)[["user", "group"]] for table, _ in _walk(lookup)),
    "topics": lambda lookup: _records(summaries.topics(lookup, merged=True), TopicSummary),
    "stories": lambda lookup: _records(summaries.stories(lookup), StorySummary),
    "timeline": _timeline,
}


def frames(lookup: Lookup, table: str) -> Iterable[pl.DataFrame]:
    if table not in TABLES:
        raise MumdError(f"There is no table {table}: choose from {', '.join(TABLES)}.")
    return TABLES[table](lookup)


def export(lookup: Lookup, table: str, path: Path) -> int:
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
        write(map(counted, frames(lookup, table)), Path(folder) / "whole")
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
