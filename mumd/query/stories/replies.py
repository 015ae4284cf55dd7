"""What readers are told of stories, trends and the timeline."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

Kind = Literal["topic", "story"]
StoryOrder = Literal["posts", "started", "peaked", "rise"]


class Example(Struct, frozen=True):
    id: str | None
    user: str
    handle: str | None
    time: datetime | None
    text: str | None  # None for an example that was upgraded from format 1


class Author(Struct, frozen=True):
    user: str
    handle: str | None
    posts: int  # in the story
    first: datetime | None  # the time of the first of them


class StoryFigures(Struct, frozen=True):
    id: int
    label: str
    words: list[str]
    posts: int
    authors: int
    topics: list[int]
    started: datetime | None  # its first post, early strays aside
    latest: datetime | None
    active: bool
    rise: float  # the highest that it reached
    peaked: datetime | None  # the busiest hour of its busiest day
    trended: bool


class StorySummary(StoryFigures, frozen=True):
    examples: list[str]  # post ids


class StoryDetail(StoryFigures, frozen=True):
    merged: list[int]  # the stories that are now part of it
    first_authors: list[Author]
    top_authors: list[Author]
    examples: list[Example]


class StoryPage(Struct, frozen=True):
    total: int
    stories: list[StorySummary]


class Trend(Struct, frozen=True):
    kind: Kind
    id: int
    label: str
    posts: int  # from `since` on
    expected: float  # in that time, had it kept its earlier share
    rise: float
    total: int  # all its posts
    since: datetime | None


class Series(Struct, frozen=True):
    """The volume of one topic or story. Periods with no posts are left out."""

    kind: Kind
    id: int
    times: list[float]  # each period's start
    posts: list[int]
    label: str = ""
    labels: list[str] = []  # a topic's, in each period


class Timeline(Struct, frozen=True):
    period: float = 0.0  # seconds; the mean, for months and longer
    series: list[Series] = []
    undated: int = 0  # posts left out, as their dates were missing or far from all others
    by: str = "day"
