"""What readers are given. The CLI's --json and the HTTP API print these as they are."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal, TypeVar

from msgspec import Struct

from mumd.query.stories.replies import Example
from mumd.state.redis.worker import Worker

USERS_LISTED = 10
AUDIENCE_MIN_POSTS = 5

T = TypeVar("T")
UserOrder = Literal["match", "posts", "name", "latest"]
MemberOrder = Literal["posts", "typical", "name", "latest"]


class Listing(list[T]):
    """Part of a longer list, whose length is `total`."""

    def __init__(self, items: Iterable[T], total: int) -> None:
        super().__init__(items)
        self.total = total


def moment(seconds: float | None) -> datetime | None:
    return None if seconds is None or seconds != seconds else datetime.fromtimestamp(int(seconds), UTC)


class TopicShare(Struct, frozen=True, gc=False):
    id: int
    label: str  # describes the topic's posts of all time, or of the profile's period
    share: float  # percent of the user's posts
    recent: float  # percent, with older posts counting less; 0 throughout if no post had a date
    recent_label: str  # describes the topic's posts around the time of the user's latest
    subject: bool  # False for chatter
    theme: str


class ThemeShare(Struct, frozen=True, gc=False):
    name: str
    share: float
    recent: float


class Profile(Struct, frozen=True):
    user: str
    handle: str | None
    posts: int
    latest: datetime | None
    group: int | None
    moved: float | None  # how far recent interests are from lifetime ones: 0 the same, 1 nothing shared
    topics: list[TopicShare]  # largest first, and chatter last
    themes: list[ThemeShare]  # largest first, and "other" last
    margin: float  # any share's margin of error at 95%, in percentage points


class PeriodShare(Struct, frozen=True, gc=False):
    id: int
    label: str  # describes the topic's posts of that period
    share: float
    subject: bool


class PeriodProfile(Struct, frozen=True):
    start: datetime
    posts: int
    topics: list[PeriodShare]  # largest first, and chatter last


class UserHistory(Struct, frozen=True):
    user: str
    by: str
    periods: list[PeriodProfile]  # oldest first


class Side(Struct, frozen=True):
    name: str
    users: int  # those with a post
    posts: int


class Contrast(Struct, frozen=True):
    shares: list[float]  # percent, for each side
    side: int  # the place of a side that has more of it than the rest
    difference: float  # its share less that of the other sides' users, in percentage points
    clear: bool  # whether the difference is more than chance would give


class TopicContrast(Contrast, frozen=True):
    id: int
    label: str  # of that side's period
    subject: bool
    newborn: bool  # it was born after a side's period, whose posts on the subject went to other topics


class ThemeContrast(Contrast, frozen=True):
    name: str


class Comparison(Struct, frozen=True):
    sides: list[Side]
    distance: float  # Hellinger's, of the two farthest sides: 0 the same, 1 nothing shared
    topics: list[TopicContrast]  # the largest difference first, and chatter last
    themes: list[ThemeContrast]
    unknown: list[str]  # labelled users without a profile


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
    recent_label: str  # describes its latest posts, where `label` and `words` describe them all
    subject: bool  # False for chatter
    theme: str


class GroupSummary(Struct, frozen=True):
    id: int
    label: str
    share: float  # percent of all users
    topics: list[int]  # those that set it apart
    members: list[str]  # the names of the most typical
    users: int
    typical: list["Person"]  # the same members, with their ids


class PostCounts(Struct, frozen=True):
    """read = scored + waiting + all that were skipped."""

    read: int
    scored: int
    waiting: int
    skipped: dict[str, int]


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
    history_since: datetime | None  # earlier posts count only in lifetime profiles; None if all are kept


class Person(Struct, frozen=True):
    user: str
    handle: str | None
    posts: int
    group: int | None
    latest: datetime | None


class SimilarUser(Person, frozen=True):
    similarity: float  # the cosine of the square roots of lifetime shares: 1 the same, 0 nothing shared


class AudienceMember(Person, frozen=True):
    share: float  # percent of the user's posts that are on the topic
    recent: float
    score: float  # the share, discounted for having few posts
    topic_posts: float  # those of the user's posts that are on the topic, in summed responsibilities


class TopicPeriod(Struct, frozen=True):
    start: datetime | None
    posts: int
    label: str


class TopicDetail(TopicSummary, frozen=True):
    children: list[int]  # the topics that split or drifted from it
    absorbed: list[int]  # those that merged into it
    by: str  # the length of a period
    periods: list[TopicPeriod]
    examples: list[Example]
    top_authors: list[AudienceMember]  # by their posts on it


class TextTopic(Struct, frozen=True):
    id: int
    label: str
    share: float  # percent of the text


class TextTopics(Struct, frozen=True):
    text: str
    topics: list[TextTopic]  # empty if the model knows none of its words
    story: int | None
    fit: float = 0.0  # 0 to 1; 1 if it suits its first topic as well as that topic's usual post does
    matches: bool = False  # False means none of these: it fits poorly, or it is chatter


class RankedText(Struct, frozen=True):
    index: int  # its place among the candidates, from 0
    text: str
    score: float  # how many times likelier the user or group is than the crowd to post on its topics
    topics: list[TextTopic]
    share: float  # percent of the user's or group's posts that are on the text's topics


class Association(Struct, frozen=True):
    topic: int
    label: str
    other: int
    other_label: str
    correlation: float  # Pearson's, of the two lifetime shares across users


class GroupSize(Struct, frozen=True):
    group: int
    users: int  # sampled ones
    share: float  # percent of the sample
    joined: int  # from other groups, since the fit before
    left: int


class GroupMove(Struct, frozen=True):
    source: int
    target: int
    users: int


class GroupChange(Struct, frozen=True):
    """One fit of the groups, against the one before it."""

    time: datetime | None
    groups: list[GroupSize]
    moves: list[GroupMove]  # largest first


class GroupPlace(Struct, frozen=True):
    id: int
    x: float
    y: float


class UserPlace(Person, frozen=True):
    x: float
    y: float


class GroupMap(Struct, frozen=True):
    """Near means alike. The axes have no meaning."""

    groups: list[GroupPlace]
    users: list[UserPlace]
