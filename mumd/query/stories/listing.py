"""Lists of stories, and one story in full."""

from collections.abc import Sequence
from typing import Any, get_args

import polars as pl

from mumd.model.labels.wording import label_of
from mumd.model.stories.views import Story
from mumd.query.errors import BadQuestion, Unknown
from mumd.query.lookup import Lookup
from mumd.query.periods import Span
from mumd.query.replies import moment
from mumd.query.stories.counts import StreamCounts
from mumd.query.stories.examples import examples_of, varied
from mumd.query.stories.figures import author_counts, story_dates
from mumd.query.stories.replies import Author, StoryDetail, StoryOrder, StoryPage, StorySummary
from mumd.state.profiles.lookup import handles_of
from mumd.state.stories import tables
from mumd.state.stories.registry import Format1Story, read_format_1_stories, read_stories

LISTED_POSTS = 20  # a smaller story is listed only while it is active, or if it trended
_FEWEST_TO_TREND = 5  # posts; it spares reading the many stories that are smaller still
_ACTIVE_WINDOWS = 4  # of the trending list, since its last post: a day. Twice that at 100 posts, and so on.
_AUTHORS_SHOWN, _FIRST_SHOWN, _EXAMPLES_SHOWN = 10, 5, 3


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
    """The largest or the latest first. A story is in a span if any of its course, from its start, is."""
    if sort not in get_args(StoryOrder):
        raise BadQuestion(
            f"Stories cannot be sorted by {sort}: choose from {', '.join(get_args(StoryOrder))}."
        )
    counts, span = StreamCounts(lookup), span or Span()
    reader = _StoryReader(counts)
    found = reader.totals().filter(pl.col("active") | (not active))
    listed = pl.col("active") | (pl.col("posts") >= LISTED_POSTS) | pl.col("place").is_not_null()
    found = found.filter(listed | (pl.col("posts") >= _FEWEST_TO_TREND))
    if span:
        found = found.filter(
            pl.col("latest") >= (span.since or 0), pl.col("first") < (span.until or float("inf"))
        )
    entries = reader.entries(found["id"].to_list())
    found = found.with_columns(
        trended=pl.Series([entry.trended for entry in entries], dtype=pl.Boolean),
        rise=pl.Series([entry.rise for entry in entries], dtype=pl.Float64),
        wanted=pl.Series(_are_wanted(counts, entries, word, topic), dtype=pl.Boolean),
    ).filter("wanted", listed | pl.col("trended"))
    if span.until or sort in ("started", "peaked"):
        found = reader.with_dates(found)
        found = found.filter(pl.col("started") < span.until) if span.until else found
    found = found.sort(sort, "posts", "place", "id", descending=[True, True, False, False], nulls_last=True)
    page = found.slice(offset, limit)
    examples = examples_of(counts.store, counts.stories(tables.EXAMPLE_RANKS, page["id"]))
    summaries = [
        StorySummary(
            **figures, examples=[one.id for one in varied(examples[figures["id"]], _EXAMPLES_SHOWN) if one.id]
        )
        for figures in reader.figures(page, counts.stories(tables.STORY_AUTHORS, page["id"]))
    ]
    return StoryPage(len(found), summaries)


def story(lookup: Lookup, id: int) -> StoryDetail:
    counts = StreamCounts(lookup)
    reader, survivor = _StoryReader(counts), counts.survivor(id)
    totals = reader.totals([survivor])
    if not len(totals):
        if not read_stories(counts.store, [survivor]):
            raise Unknown(f"Story {id} is no longer kept.")
        totals = totals.clear(1).with_columns(id=survivor, posts=0, active=False).cast({"id": pl.Int64})
    totals, authors = reader.with_dates(totals), counts.stories(tables.STORY_AUTHORS, [survivor])
    named = tables.STORY_AUTHORS.added_up(authors).drop_nulls("user").sort("first", "user")
    handles = handles_of(counts.store, named["user"].to_list())
    named = named.filter(pl.col("user").is_in(list(handles)))
    first = named.filter(pl.col("first") >= totals["started"][0]) if totals["started"][0] else named

    def listed(rows: pl.DataFrame) -> list[Author]:
        columns = rows.select("user", "posts", pl.when(pl.col("first") >= 0).then("first"))
        return [Author(user, handles[user], posts, moment(time)) for user, posts, time in columns.iter_rows()]

    examples = examples_of(counts.store, counts.stories(tables.EXAMPLE_RANKS, [survivor]))[survivor]
    return StoryDetail(
        **reader.figures(totals, authors)[0],
        merged=counts.merged.get(survivor, []),
        first_authors=listed(first.head(_FIRST_SHOWN)),
        top_authors=listed(named.sort("posts", descending=True, maintain_order=True).head(_AUTHORS_SHOWN)),
        examples=varied(examples, _EXAMPLES_SHOWN),
    )


def labels_of(counts: StreamCounts, ids: Sequence[int]) -> dict[int, str]:
    entries = read_stories(counts.store, ids)
    return {id: _label(id, entries.get(id, Story())) for id in ids}


def _label(id: int, entry: Story) -> str:
    return label_of(entry.words) or f"story {id}"


def _are_wanted(
    counts: StreamCounts, entries: list[Story], word: str | None, topic: int | None
) -> list[bool]:
    """Each word of the search must be part of one of the story's."""
    parts, catalogue = (word or "").casefold().replace("#", " ").replace(",", " ").split(), counts.catalogue
    column = None if topic is None else catalogue.column_of(topic)
    topics = {id for id in catalogue.registry if catalogue.columns[id] == column}
    return [
        (topic is None or not topics.isdisjoint(entry.topics))
        and all(part in " ".join(entry.words) for part in parts)
        for entry in entries
    ]


class _StoryReader:
    """A story from format 1 keeps the figures that it came with, until it gets another post."""

    def __init__(self, counts: StreamCounts) -> None:
        self._counts, self._old = counts, read_format_1_stories(counts.store)
        self._entries: dict[int, Story] = {}

    def entries(self, ids: list[int]) -> list[Story]:
        self._entries |= read_stories(self._counts.store, [id for id in ids if id not in self._entries])
        return [self._entries.get(id, Story()) for id in ids]

    def totals(self, ids: Sequence[int] | None = None) -> pl.DataFrame:
        counts, (end, window) = self._counts, self._counts.window
        totals = (
            counts.totals
            if ids is None
            else tables.STORY_TOTALS.added_up(counts.stories(tables.STORY_TOTALS, ids))
        )
        quiet = _ACTIVE_WINDOWS * window * (1 + pl.col("posts").log10() / 2)
        totals = totals.with_columns(
            latest=pl.when(pl.col("last") >= 0).then("last"),
            active=(pl.col("last") > end - quiet).fill_null(False),
            place=self._of_old("place", pl.Int64),
        )
        is_as_upgraded = end <= (counts.meta.number("timeline:clock") or 0.0)
        was_active = self._of_old("active", pl.Boolean) if is_as_upgraded else pl.lit(None)
        return totals.filter(pl.col("posts") > 0).with_columns(active=pl.coalesce(was_active, "active"))

    def with_dates(self, totals: pl.DataFrame) -> pl.DataFrame:
        if "started" in totals:
            return totals
        dates = story_dates(self._counts.stories(tables.STORY_COUNTS, totals["id"]))
        unchanged = pl.col("posts") == self._of_old("posts", pl.Int64)
        return totals.join(dates, on="id", how="left", maintain_order="left").with_columns(
            pl.when(unchanged).then(self._of_old(name, pl.Float64)).otherwise(name).alias(name)
            for name in ("started", "peaked")
        )

    def figures(self, totals: pl.DataFrame, authors: pl.DataFrame) -> list[dict[str, Any]]:
        """The fields of StoryFigures."""
        table = self.with_dates(totals).join(
            author_counts(authors), on="id", how="left", maintain_order="left"
        )
        most = pl.max_horizontal("authors", self._of_old("authors", pl.Int64), 0)
        table = table.with_columns(authors=pl.min_horizontal(most, "posts"))
        catalogue, columns = self._counts.catalogue, ("id", "posts", "authors", "active")
        return [
            {name: row[name] for name in columns}
            | {name: moment(row[name]) for name in ("started", "latest", "peaked")}
            | {
                "label": _label(row["id"], entry),
                "words": entry.words,
                "topics": list(
                    dict.fromkeys(catalogue.survivor(t) for t in entry.topics if t in catalogue.registry)
                ),
                "rise": entry.rise,
                "trended": entry.trended,
            }
            for row, entry in zip(
                table.iter_rows(named=True), self.entries(table["id"].to_list()), strict=True
            )
        ]

    def _of_old(self, field: str, kind: type[pl.DataType]) -> pl.Expr:
        old: dict[int, Format1Story] = self._old
        values = pl.Series([getattr(story, field) for story in old.values()], dtype=kind)
        return pl.col("id").replace_strict(pl.Series(list(old), dtype=pl.Int64), values, default=None)
