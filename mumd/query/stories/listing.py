"""Lists of stories, and one story in full."""

from typing import Any, get_args

import numpy as np
import polars as pl

from mumd.query.errors import BadQuestion, Unknown
from mumd.query.lookup import Lookup
from mumd.query.periods import Span
from mumd.query.replies import moment
from mumd.query.stories.counts import StreamCounts
from mumd.query.stories.examples import story_examples
from mumd.query.stories.figures import author_counts
from mumd.query.stories.replies import Author, StoryDetail, StoryOrder, StoryPage, StorySummary
from mumd.state.profiles import lookup as profiles
from mumd.state.stories import tables
from mumd.state.stories.registry import read_format_1_stories, read_stories, read_trended

LISTED_POSTS = 20  # a smaller story is listed only while it is active, or if it trended
_ACTIVE_WINDOWS = 4  # of the trending list, since its last post: a day. Twice that at 100 posts, and so on.
_LEADING_SHOWN, _FIRST_SHOWN = 10, 5
_FORMAT_1 = {
    "id": pl.Int64,
    "old_posts": pl.Int64,
    "old_authors": pl.Int64,
    "old_started": pl.Float64,
    "old_peaked": pl.Float64,
    "old_active": pl.Boolean,
    "old_place": pl.Int64,
}


def stories(
    lookup: Lookup,
    word: str | None = None,
    span: Span | None = None,
    active: bool = False,
    topic: int | None = None,
    sort: StoryOrder = "posts",
    offset: int = 0,
    limit: int | None = None,
) -> StoryPage:
    """The largest or the latest first. A story is in a span if any time from its start to its end is."""
    if sort not in get_args(StoryOrder):
        raise BadQuestion(
            f"Stories cannot be sorted by {sort}: choose from {', '.join(get_args(StoryOrder))}."
        )
    counts, span = StreamCounts(lookup), span or Span()
    found = _described(counts, counts.totals).filter(pl.col("posts") > 0)
    is_notable = pl.col("trended") | (pl.col("posts") >= LISTED_POSTS) | pl.col("old_place").is_not_null()
    found = found.filter(pl.col("active") | (is_notable & (not active)))
    if span:
        found = found.filter(pl.col("latest") >= (span.since or 0), pl.col("first") < (span.until or np.inf))
    if word or topic is not None:
        found = found.filter(_are_wanted(counts, found["id"].to_list(), word, topic))
    if sort == "rise":
        entries = counts.entries(found["id"].to_list()).values()
        found = found.with_columns(rise=pl.Series([entry.rise for entry in entries], dtype=pl.Float64))
    if span.until or sort in ("started", "peaked"):
        found = _with_dates(counts, found)
        found = found.filter(pl.col("started") < span.until) if span.until else found
    found = found.sort(
        sort, "posts", "old_place", "id", descending=[True, True, False, False], nulls_last=True
    )
    page = _with_dates(counts, found.slice(offset, limit))
    examples = story_examples(counts, page["id"].to_list())
    summaries = [
        StorySummary(**figures, examples=[example.id for example in examples[figures["id"]] if example.id])
        for figures in _figures(counts, page, counts.stories(tables.STORY_AUTHORS, page["id"]))
    ]
    return StoryPage(len(found), summaries)


def story(lookup: Lookup, id: int) -> StoryDetail:
    counts = StreamCounts(lookup)
    survivor = counts.survivor(id)
    totals = tables.STORY_TOTALS.added_up(counts.stories(tables.STORY_TOTALS, [survivor]))
    if not len(totals):
        if not read_stories(counts.store, [survivor]):
            raise Unknown(f"Story {id} is no longer kept.")
        totals = pl.DataFrame([(survivor, 0, None, None)], totals.schema, orient="row")
    found = _with_dates(counts, _described(counts, totals))
    authors = counts.stories(tables.STORY_AUTHORS, [survivor])
    named = tables.STORY_AUTHORS.added_up(authors).drop_nulls("user").sort("first", "user")
    first = named.filter(pl.col("first") >= (found["started"][0] or -np.inf))
    leading = named.sort("posts", descending=True, maintain_order=True)
    return StoryDetail(
        **_figures(counts, found, authors)[0],
        merged=counts.merged.get(survivor, []),
        first_authors=[one for one, is_first in _authors(counts, first, _FIRST_SHOWN) if is_first][
            :_FIRST_SHOWN
        ],
        top_authors=[one for one, _ in _authors(counts, leading, _LEADING_SHOWN)][:_LEADING_SHOWN],
        examples=story_examples(counts, [survivor])[survivor],
    )


def _authors(counts: StreamCounts, rows: pl.DataFrame, count: int) -> list[tuple[Author, bool]]:
    """Those of the first rows that can be shown, and whether each one's first post still stands.

    A deletion seldom knows its story, so a first post is looked for in its author's history.
    """
    handles = profiles.handles_of(counts.store, rows["user"].to_list())
    rows = rows.filter(pl.col("user").is_in(list(handles))).head(2 * count)
    history = profiles.history(counts.store, rows["user"].to_list())
    firsts = rows["first"].to_numpy()
    stands = firsts < (counts.meta.number("history_from") or 0)
    stands[history.rows[history.times == firsts[history.rows]]] = True
    return [
        (
            Author(user, handles[user], posts - (not kept), moment(first) if kept and first >= 0 else None),
            kept,
        )
        for user, posts, first, kept in zip(
            rows["user"], rows["posts"], rows["first"], stands.tolist(), strict=True
        )
        if kept or posts > 1
    ]


def _are_wanted(counts: StreamCounts, ids: list[int], word: str | None, topic: int | None) -> pl.Series:
    """Each word of the search must be part of one of the story's."""
    parts, catalogue = (word or "").casefold().replace("#", " ").replace(",", " ").split(), counts.catalogue
    column = None if topic is None else catalogue.column_of(topic)
    topics = {id for id in catalogue.registry if catalogue.columns[id] == column}
    wanted = (
        (topic is None or not topics.isdisjoint(entry.topics))
        and all(part in " ".join(entry.words) for part in parts)
        for entry in counts.entries(ids).values()
    )
    return pl.Series(wanted, dtype=pl.Boolean)


def _described(counts: StreamCounts, totals: pl.DataFrame) -> pl.DataFrame:
    """Adds `latest`, `active`, `trended`, and the figures that a story from format 1 came with."""
    old = pl.DataFrame(read_format_1_stories(counts.store), _FORMAT_1, orient="row")
    (end, window), last = counts.window, pl.col("last")
    active = last > end - _ACTIVE_WINDOWS * window * (1 + pl.col("posts").log10() / 2)
    is_as_upgraded = end <= (counts.meta.number("timeline:clock") or -np.inf)
    return totals.join(old, on="id", how="left").with_columns(
        latest=pl.when(last >= 0).then(last).clip(upper_bound=counts.clock),
        active=pl.coalesce(pl.when(is_as_upgraded).then("old_active"), active, False),
        trended=pl.col("id").is_in([counts.survivors.get(id, id) for id in read_trended(counts.store)]),
    )


def _with_dates(counts: StreamCounts, found: pl.DataFrame) -> pl.DataFrame:
    """A story from format 1 keeps its dates until it gets another post."""
    if "started" in found:
        return found
    dates = counts.dates(found)
    is_old = pl.col("posts") == pl.col("old_posts")
    return found.join(dates, on="id", how="left", maintain_order="left").with_columns(
        pl.when(is_old).then(f"old_{name}").otherwise(name).alias(name) for name in ("started", "peaked")
    )


def _figures(counts: StreamCounts, found: pl.DataFrame, authors: pl.DataFrame) -> list[dict[str, Any]]:
    """The fields of StoryFigures."""
    found = found.join(author_counts(authors), on="id", how="left", maintain_order="left")
    found = found.with_columns(
        authors=pl.min_horizontal(pl.max_horizontal("authors", "old_authors", 0), "posts")
    )
    catalogue, entries = counts.catalogue, counts.entries(found["id"].to_list())
    labels = counts.labels(list(entries))
    return [
        {name: row[name] for name in ("id", "posts", "authors", "active", "trended")}
        | {name: moment(row[name]) for name in ("started", "latest", "peaked")}
        | {"label": labels[row["id"]], "words": entry.words, "rise": entry.rise}
        | {"topics": list({catalogue.survivor(id): 0 for id in entry.topics if id in catalogue.registry})}
        for row, entry in zip(found.iter_rows(named=True), entries.values(), strict=True)
    ]
