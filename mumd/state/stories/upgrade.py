"""Carries the stories, their examples and the timeline over from format 1."""

import msgspec
import numpy as np
import polars as pl

from mumd.model.hashing import keys_of
from mumd.model.stories.views import Story
from mumd.model.trends.rise import TREND
from mumd.state.redis.client import Shard, as_dict, in_turn
from mumd.state.stories import tables
from mumd.state.stories.compaction import pages_of
from mumd.state.stories.examples import ExamplePost, fields_of
from mumd.state.stories.keys import EXAMPLE_POSTS, FORMAT_1_STORIES, STORIES, TRENDED_STORIES
from mumd.state.stories.log import OFFER

_FIGURES = ("id", "posts", "authors", "started", "peaked", "active")
_CELL = {"kind": pl.String, "id": pl.Int64, "time": pl.Int64, "posts": pl.Int32}


def from_format_1(old: Shard, new: Shard) -> list[str]:
    views = as_dict(old.one("HGETALL", old.keys.views))
    stories = msgspec.json.decode(views.pop(b"stories", b"[]"))
    timeline = msgspec.json.decode(views.pop(b"timeline", b'{"series": [], "period": 0, "undated": 0}'))
    views.pop(b"trending", None)
    _write(new, new.keys.views, views)
    _write(new, new.keys[STORIES], {s["id"]: msgspec.json.encode(msgspec.convert(s, Story)) for s in stories})
    figures = ([*map(story.get, _FIGURES), place] for place, story in enumerate(stories))
    _write(new, new.keys[FORMAT_1_STORIES], {row[0]: msgspec.json.encode(row) for row in figures})
    if trended := [story["id"] for story in stories if story["rise"] >= TREND.event_rise]:
        new.one("SADD", new.keys[TRENDED_STORIES], *trended)

    schema = {"id": pl.Int64, "posts": pl.Int64, "first": pl.Int64, "last": pl.Int64}
    totals = [
        (s["id"], s["posts"], *(s[end] and int(s[end]) for end in ("started", "latest"))) for s in stories
    ]
    _write_table(new, tables.STORY_TOTALS, pl.DataFrame(totals, schema, orient="row"))
    cells = [
        (series["kind"], series["id"], int(time), posts)
        for series in timeline["series"]
        for time, posts in zip(series["times"], series["posts"], strict=True)
    ]
    counts = pl.DataFrame(cells, _CELL, orient="row").with_columns(sampled="posts")
    for table in (tables.TOPIC_MINUTES, tables.TOPIC_HOURS, tables.TOPIC_DAYS, tables.STORY_COUNTS):
        _write_table(new, table, table.added_up(counts.filter(kind=table.subject).drop("kind")))
    if clock := float(old.one("HGET", old.keys.meta, "clock") or 0):  # it was a median of the last posts
        clock = max([clock, *(story["latest"] or 0 for story in stories)])
        new.one("HSET", new.keys.meta, "clock", clock)
    if cells:
        period, until = timeline["period"], max(cell[2] for cell in cells) + timeline["period"]
        new.one("HSET", new.keys.meta, "timeline:period", period, "timeline:until", until)
    new.one("HSET", new.keys.meta, "timeline:undated", timeline["undated"], "timeline:clock", clock)
    _carry_examples(old, new, {story["id"] for story in stories})
    return ["examples", "views"]


def _carry_examples(old: Shard, new: Shard, stories: set[int]) -> None:
    """Their ranks keep the order of their ids, and any example with a text beats them."""
    stored = as_dict(old.one("HGETALL", old.keys.prefix + "examples"))
    found = sorted((id.decode(), *msgspec.json.decode(value)) for id, value in stored.items())
    posts = pl.DataFrame(found, {"post": pl.String, "id": pl.Int64, "user": pl.String}, orient="row")
    posts = posts.filter(pl.col("id").is_in(stories))
    ranks = np.zeros(len(posts), OFFER)
    ranks["id"], ranks["key"], ranks["fit"] = posts["id"], keys_of(posts["post"]), -1 - np.arange(len(posts))
    ranks["author"] = ranks["key"]  # format 1 allowed an author several; erasure finds them by their values
    _write_table(new, tables.EXAMPLE_RANKS, pl.from_numpy(ranks))
    values = (msgspec.msgpack.encode(ExamplePost(id, user, None, None)) for id, _, user in posts.iter_rows())
    fields = fields_of(ranks["key"].tolist(), [False] * len(ranks))
    _write(new, new.keys[EXAMPLE_POSTS], dict(zip(fields, values, strict=True)))


def _write_table(new: Shard, table: tables.Table, rows: pl.DataFrame) -> None:
    _write(new, new.keys[table.key], pages_of(table, rows))


def _write(new: Shard, key: str, fields: dict[int, bytes] | dict[bytes, bytes] | dict[str, bytes]) -> None:
    if fields:
        new.one("HSET", key, *in_turn(list(fields), list(fields.values())))
