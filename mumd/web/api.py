"""The reader's questions over HTTP. A POST only carries a long question: nothing is ever written."""

from typing import Annotated, Any, Literal
from urllib.parse import unquote

from fastapi import Path, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from mumd.model.views import Event
from mumd.query import replies
from mumd.query.errors import Unknown
from mumd.query.periods import Unit
from mumd.query.stories.replies import StoryDetail, StoryOrder, StorySummary, Timeline, Trend
from mumd.query.themes import ThemeSummary
from mumd.web.routing import LONGEST_PAGE, Page, Reader, Routes, paged

MOST_ITEMS = 10_000  # users or texts in one question
DEEPEST_RANK = 100_000  # a page of a ranking costs as much as all the pages before it
_SAMPLE_TEXTS = ["The rocket reached orbit", "A recipe for sourdough"]

routes = Routes("/api")

Since = Annotated[str | None, Query(description="From this time on, such as 2021 or 2021-06-30 (UTC).")]
Until = Annotated[str | None, Query(description="Up to this time, which is not included.")]
Word = Annotated[str, Query(description="Only those with this in their label or words.")]
User = Annotated[str, Path(description="An id or a handle, percent-encoded."), AfterValidator(unquote)]
MinPosts = Annotated[int, Query(ge=1, le=2**31, description="Leave out users with fewer posts.")]
Everything = Annotated[Page, paged(LONGEST_PAGE)]
People = Annotated[Page, paged(replies.USERS_LISTED)]
Ranking = Annotated[Page, paged(replies.USERS_LISTED, DEEPEST_RANK)]
ActiveDays = Annotated[
    float | None, Query(gt=0, description="Only users who posted within so many days of the stream's time.")
]


def _body(**example: Any) -> ConfigDict:
    """The OpenAPI page offers the example. Without one it fills in every field, which a route may refuse."""
    return ConfigDict(extra="forbid", coerce_numbers_to_str=True, json_schema_extra={"examples": [example]})


class UsersRequest(BaseModel):
    model_config = _body(users=["stargazer_1", "wonk_1"])
    users: list[str] = Field(max_length=MOST_ITEMS)
    since: str | None = None
    until: str | None = None


class SetsRequest(BaseModel):
    model_config = _body(labels={"wonk_1": "wonks", "wonk_2": "wonks", "stargazer_1": "stargazers"})
    labels: dict[str, str] = Field(max_length=MOST_ITEMS, description="Each user's label.")
    periods: list[str] = []
    since: str | None = None
    until: str | None = None


class TextsRequest(BaseModel):
    model_config = _body(texts=_SAMPLE_TEXTS)
    texts: list[str] = Field(max_length=MOST_ITEMS)


class RankRequest(TextsRequest):
    model_config = _body(texts=_SAMPLE_TEXTS, group=0)
    user: str | None = None
    group: int | None = None
    recent: bool = False


@routes.add("GET", "/users", "users")
def users(
    reader: Reader,
    page: People,
    q: Annotated[str, Query(description="Any part of a name or id.")] = "",
    prefix: Annotated[str, Query(description="Another name for `q`.")] = "",
    sort: replies.UserOrder = "match",
) -> list[replies.Person]:
    """Users by name or id: an exact match, then names that start so, then the rest, each by their posts."""
    return page.counted(reader.search(q or prefix, page.limit, page.offset, sort))


@routes.add("GET", "/users/{user:path}/similar", "users")
def similar(
    reader: Reader, user: User, page: Ranking, min_posts: MinPosts = 1, active_days: ActiveDays = None
) -> list[replies.SimilarUser]:
    """The users whose lifetime shares are nearest to this user's."""
    return page.of_first(reader.similar(user, page.reach, min_posts, active_days))


@routes.add("GET", "/users/{user:path}/history", "users")
def history(
    reader: Reader,
    user: User,
    by: Unit | None = None,
    since: Since = None,
    until: Until = None,
) -> replies.UserHistory:
    """A user's shares period by period, each with that period's own labels."""
    return reader.history(user, by, since, until)


@routes.add("GET", "/users/{user:path}", "users")
def profile(reader: Reader, user: User, since: Since = None, until: Until = None) -> replies.Profile:
    """A user's topics and themes, lifetime and recent, or in any period."""
    if not (found := reader.get(user, since, until)):
        raise Unknown(f"There is no profile of {user}.")
    return found


@routes.add("POST", "/profiles", "users")
def profiles(reader: Reader, question: UsersRequest) -> list[replies.Profile | None]:
    """Many profiles at once, in order, with null for an unknown user."""
    return reader.get_many(question.users, question.since, question.until)


@routes.add("GET", "/compare", "users")
def compare(
    reader: Reader,
    user: Annotated[list[str] | None, Query(description="Ids or handles. By default, everyone.")] = None,
    period: Annotated[list[str] | None, Query(description="Such as 2021, or 2021-01-06..2021-01-20.")] = None,
    since: Since = None,
    until: Until = None,
) -> replies.Comparison:
    """What sets two users, or two periods, apart."""
    return reader.compare(*user or (), periods=period or (), since=since, until=until)


@routes.add("POST", "/compare", "users")
def compare_sets(reader: Reader, question: SetsRequest) -> replies.Comparison:
    """What sets labelled sets of users apart."""
    return reader.compare(
        labels=question.labels, periods=question.periods, since=question.since, until=question.until
    )


@routes.add("GET", "/topics", "topics")
def topics(
    reader: Reader, page: Everything, merged: bool = False, q: Word = ""
) -> list[replies.TopicSummary]:
    """Largest first, and chatter last. With `merged`, also those that joined another."""
    return page.of(reader.topics(merged, q))


@routes.add("GET", "/topics/{id}", "topics")
def topic(reader: Reader, id: int, by: Unit | None = None) -> replies.TopicDetail:
    """Its label period by period, lineage, example posts and leading authors."""
    return reader.topic(id, by)


@routes.add("GET", "/themes", "topics")
def themes(reader: Reader, page: Everything) -> list[ThemeSummary]:
    """The level above topics: largest first, and "other" last."""
    return page.of(reader.themes())


@routes.add("GET", "/topics/{id}/audience", "topics")
def audience(
    reader: Reader,
    id: int,
    page: Ranking,
    min_posts: MinPosts = replies.AUDIENCE_MIN_POSTS,
    active_days: ActiveDays = None,
) -> list[replies.AudienceMember]:
    """The users who give most of their posts to the topic."""
    return page.of_first(reader.audience(id, page.reach, min_posts, active_days))


@routes.add("GET", "/associations", "topics")
def associations(reader: Reader, page: Everything, topic: int | None = None) -> list[replies.Association]:
    """Pairs of topics, from those that most go together in profiles to those that least do."""
    return page.of(reader.associations(topic))


@routes.add("POST", "/classify", "texts")
def classify(reader: Reader, question: TextsRequest) -> list[replies.TextTopics]:
    """The topics of each text."""
    return reader.classify(question.texts)


@routes.add("POST", "/rank", "texts")
def rank(reader: Reader, question: RankRequest) -> list[replies.RankedText]:
    """The texts, best first for either a user or a group."""
    return reader.rank(question.texts, user=question.user, group=question.group, recent=question.recent)


@routes.add("GET", "/groups", "groups")
def groups(reader: Reader, page: Everything) -> list[replies.GroupSummary]:
    return page.of(reader.groups())


@routes.add("GET", "/groups/history", "groups")
def group_history(reader: Reader, page: Everything) -> list[replies.GroupChange]:
    """The groups' sizes at each of the latest fits, and who moved between them."""
    return page.of(reader.group_history())


@routes.add("GET", "/groups/map", "groups")
def group_map(reader: Reader) -> replies.GroupMap:
    """The groups and a sample of users, on a plane."""
    return reader.group_map()


@routes.add("GET", "/groups/{id}", "groups")
def group(reader: Reader, id: int) -> replies.GroupSummary:
    for group in reader.groups():
        if group.id == id:
            return group
    raise Unknown(f"There is no group {id}.")


@routes.add("GET", "/groups/{id}/members", "groups")
def members(
    reader: Reader, id: int, page: Everything, sort: replies.MemberOrder = "posts"
) -> list[replies.Person]:
    return page.counted(reader.members(id, page.limit, page.offset, sort))


@routes.add("GET", "/status", "stream")
def status(reader: Reader) -> replies.Status:
    """How many posts were read, scored and skipped, and each worker's rate and lag."""
    return reader.status()


@routes.add("GET", "/stories", "stream")
def stories(
    reader: Reader,
    page: Everything,
    active: bool = False,
    q: Word = "",
    since: Since = None,
    until: Until = None,
    topic: int | None = None,
    sort: StoryOrder = "posts",
) -> list[StorySummary]:
    """The stories that are running, that trended, or that reached 20 posts."""
    return page.counted(reader.stories(active, q, since, until, topic, sort, page.limit, page.offset))


@routes.add("GET", "/stories/{id}", "stream")
def story(reader: Reader, id: int) -> StoryDetail:
    """One story, with merges followed: its first and leading authors, and example posts."""
    return reader.story(id)


@routes.add("GET", "/trending", "stream")
def trending(reader: Reader, page: Everything) -> list[Trend]:
    """Topics and stories, by their rise against their own past."""
    return page.of(reader.trending())


@routes.add("GET", "/timeline", "stream")
def timeline(
    reader: Reader,
    kind: Literal["topic", "story"] | None = None,
    id: Annotated[list[int] | None, Query()] = None,
    by: Annotated[str | None, Query(description="Such as hour, day, week, month, quarter or year.")] = None,
    since: Since = None,
    until: Until = None,
    max_periods: Annotated[
        int, Query(ge=1, le=10_000, description="It chooses the unit, if `by` does not.")
    ] = 512,
) -> Timeline:
    """Posts by period, for every topic and story or only for some."""
    return reader.timeline(kind, id or (), by, since, until, max_periods)


@routes.add("GET", "/events", "stream")
def events(
    reader: Reader,
    page: Annotated[Page, paged(50, DEEPEST_RANK)],
    kind: Annotated[list[str] | None, Query()] = None,
) -> list[Event]:
    """The latest births, merges, alarms and swaps, oldest first. The next page goes further back."""
    return page.of_first(reader.events(page.reach, kind or ())[::-1])[::-1]
