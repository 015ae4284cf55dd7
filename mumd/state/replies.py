"""What readers are given. The CLI's --json and the HTTP API print these as they are."""

from datetime import UTC, datetime

from msgspec import Struct


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None or seconds != seconds else datetime.fromtimestamp(int(seconds), UTC)


class TopicShare(Struct, frozen=True, gc=False):
    id: int
    label: str
    share: float  # percent of all the user's posts
    recent: float  # percent, with older posts counting less; 0 throughout if no post had a date


class Profile(Struct, frozen=True):
    user: str
    handle: str | None
    posts: int
    latest: datetime | None
    group: int | None
    moved: float | None  # how far recent interests are from lifetime ones: 0 the same, 1 nothing shared
    topics: list[TopicShare]  # largest first


class TopicSummary(Struct, frozen=True):
    id: int
    label: str
    words: list[str]
    posts: float  # summed responsibilities, with those of the topics that merged into it
    share: float  # percent of all posts
    recent: float  # percent of the latest posts
    state: str
    merged_into: int | None
    parent: int | None
    born: datetime | None


class StorySummary(Struct, frozen=True):
    id: int
    label: str
    words: list[str]
    posts: int
    authors: int
    topics: list[int]
    started: datetime | None
    latest: datetime | None
    active: bool
    examples: list[str]  # post ids


class GroupSummary(Struct, frozen=True):
    id: int
    label: str
    share: float  # percent of the sampled users
    topics: list[int]
    members: list[str]  # the most typical


class PostCounts(Struct, frozen=True):
    """read = scored + waiting + all that were skipped."""

    read: int
    scored: int
    waiting: int
    skipped: dict[str, int]


class Worker(Struct, frozen=True):
    id: str
    learner: bool
    posts_per_s: float
    lag: int | None
    time: float  # of this report, in seconds since 1970


class Status(Struct, frozen=True):
    posts: PostCounts
    users: int
    topics: int  # active ones
    groups: int
    notices: dict[str, int]
    epoch: int  # 0 before the first model; it rises with each new embedding
    clock: datetime | None  # the stream's own time
    updated: datetime | None  # when a post was last committed
    half_life_days: float | None
    workers: list[Worker]
