"""The tables into which a shard's activity log is compacted. A hash holds each, in pages of Arrow IPC."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

import polars as pl

from mumd.state.redis.keys import DAY, Key
from mumd.state.stories import keys
from mumd.state.stories.log import ActivityLog

MINUTE, HOUR = 60, 3600
MINUTES_KEPT = 2 * DAY  # behind the stream's clock; before that, the finest period is an hour
STORIES_A_PAGE = 128
EXACT_AUTHORS = 1024  # of a story on a shard; past this, only the first, the leading and a sample are kept
SAMPLED_AUTHORS = 512  # those with the lowest hashes, which give the number of all to about 4%
NAMED_FIRST = 12  # an author of one post keeps their name only among the first so many
STORY_EXAMPLES, TOPIC_EXAMPLES = 3, 5
EXAMPLE_PERIOD = 365 * DAY  # a topic has examples for each

_POSTS, _TIME, _ID = pl.col("posts"), pl.col("time"), pl.col("id")
_DATE = pl.when(_TIME >= 0, _POSTS > 0).then(_TIME)


def short_hash(author: pl.Expr) -> pl.Expr:
    """32 bits tell a story's authors apart."""
    return (author // (1 << 32)).cast(pl.UInt32)


def packed(rows: pl.DataFrame) -> bytes:
    return rows.write_ipc_stream(None, compression="zstd").getvalue()


def unpacked(pages: Iterable[bytes | None]) -> list[pl.DataFrame]:
    return [pl.read_ipc_stream(page) for page in pages if page]


def joined_pages(pages: Sequence[bytes]) -> bytes | None:
    return packed(pl.concat(unpacked(pages))) if pages else None


class Table(ABC):
    """Its rows can be added up in any order, so a shard's pages and log, and all shards, make one table."""

    def __init__(self, key: Key, column: str, page_size: int) -> None:
        self.key, self.column, self.page_size = key, column, page_size
        self.page = pl.col(column) // page_size

    @abstractmethod
    def rows(self, log: ActivityLog) -> pl.DataFrame: ...

    @abstractmethod
    def added_up(self, rows: pl.DataFrame) -> pl.DataFrame: ...

    def compacted(self, rows: pl.DataFrame, minutes_from: int) -> pl.DataFrame:
        """What is worth storing of the rows."""
        return self.added_up(rows)


class Counts(Table):
    """Posts by topic or story, and by period. `time` is that of the period's first post."""

    def __init__(self, key: Key, subject: str, period: int, column: str, page_size: int) -> None:
        super().__init__(key, column, page_size)
        self.subject, self.period = subject, period

    def rows(self, log: ActivityLog) -> pl.DataFrame:
        counts = pl.col("posts", "sampled").cast(pl.Int32)
        rows = log.posts.select(pl.col(self.subject).cast(pl.Int64).alias("id"), "time", counts)
        return rows.filter(_ID >= 0)

    def added_up(self, rows: pl.DataFrame, start: pl.Expr | None = None) -> pl.DataFrame:
        start = _TIME // self.period if start is None else start
        cells = rows.group_by("id", start=start, maintain_order=True)  # in order of time, they compress well
        return cells.agg(_TIME.min(), pl.col("posts", "sampled").sum()).drop("start").filter(_POSTS != 0)

    def compacted(self, rows: pl.DataFrame, minutes_from: int) -> pl.DataFrame:
        if self.period > MINUTE:
            return self.added_up(rows)
        return self.added_up(
            rows, pl.when(minutes_from > _TIME).then(_TIME // HOUR).otherwise(_TIME // MINUTE)
        )


class StoryTotals(Table):
    """Each story's posts, and its first and last date: the index by which stories are listed."""

    def rows(self, log: ActivityLog) -> pl.DataFrame:
        rows = log.posts.select(
            id="story", posts=_POSTS.cast(pl.Int64), first=_DATE, last=pl.when(_POSTS > 0).then(_TIME)
        )
        return rows.filter(_ID >= 0)

    def added_up(self, rows: pl.DataFrame) -> pl.DataFrame:
        totals = rows.group_by("id").agg(_POSTS.sum(), pl.col("first").min(), pl.col("last").max())
        return totals.filter(_POSTS != 0)


class StoryAuthors(Table):
    """Each author's posts in each story, and the time of their first."""

    def rows(self, log: ActivityLog) -> pl.DataFrame:
        posts = log.posts.filter(pl.col("story") >= 0)
        rows = posts.select("author", "user", id="story", posts=_POSTS.cast(pl.Int32), first=_TIME)
        rows = rows.group_by("id", "author").agg(_POSTS.sum(), pl.col("first").min(), pl.col("user").max())
        return rows.with_columns(log.users.gather(rows["user"]), author=short_hash(pl.col("author")))

    def added_up(self, rows: pl.DataFrame) -> pl.DataFrame:
        columns = _POSTS.sum(), pl.col("first").min(), pl.col("user").first(ignore_nulls=True)
        return rows.group_by("id", "author").agg(*columns).filter(_POSTS > 0)

    def compacted(self, rows: pl.DataFrame, minutes_from: int) -> pl.DataFrame:
        """A row rises only with a new post, which brings the author's name again."""
        rows = self.added_up(rows).sort("id", "first", "author")
        is_first = _ID.ne_missing(_ID.shift(NAMED_FIRST))
        rows = rows.with_columns(pl.when(is_first | (_POSTS > 1)).then("user"))
        if not rows.select(_ID.eq(_ID.shift(EXACT_AUTHORS)).any()).item():
            return rows
        leading = (
            _POSTS.rank("ordinal").over("id") > pl.len().over("id") - EXACT_AUTHORS
        )  # the latest win ties
        return rows.filter(is_first | leading | (pl.col("author").rank().over("id") <= SAMPLED_AUTHORS))


class ExampleRanks(Table):
    """The posts that fit each story best, and each topic in each period. No author has two."""

    def rows(self, log: ActivityLog) -> pl.DataFrame:
        return log.offers

    def added_up(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.with_columns(period=pl.when(_ID < 0).then(_TIME // EXAMPLE_PERIOD).otherwise(0))
        rows = rows.sort("id", "period", -pl.col("fit"), "key")
        rows = rows.unique(["id", "period", "author"], keep="first", maintain_order=True)
        most = pl.when(_ID < 0).then(TOPIC_EXAMPLES).otherwise(STORY_EXAMPLES)
        return rows.filter(pl.int_range(pl.len()).over("id", "period") < most).drop("period")


TOPIC_MINUTES = Counts(keys.TOPIC_MINUTES, "topic", MINUTE, "time", 4 * HOUR)
TOPIC_HOURS = Counts(keys.TOPIC_HOURS, "topic", HOUR, "time", 8 * DAY)
TOPIC_DAYS = Counts(keys.TOPIC_DAYS, "topic", DAY, "time", 128 * DAY)
STORY_COUNTS = Counts(keys.STORY_COUNTS, "story", MINUTE, "id", STORIES_A_PAGE)
STORY_TOTALS = StoryTotals(keys.STORY_TOTALS, "id", 8192)
STORY_AUTHORS = StoryAuthors(keys.STORY_AUTHORS, "id", STORIES_A_PAGE)
EXAMPLE_RANKS = ExampleRanks(keys.EXAMPLE_RANKS, "id", STORIES_A_PAGE)
TABLES = (TOPIC_MINUTES, TOPIC_HOURS, TOPIC_DAYS, STORY_COUNTS, STORY_TOTALS, STORY_AUTHORS, EXAMPLE_RANKS)


def minutes_from(clock: float | None) -> int:
    """The time from which posts are counted by the minute."""
    return 0 if clock is None else int(clock - MINUTES_KEPT) // HOUR * HOUR
