"""The reader's questions over HTTP. A POST only carries a long question: nothing is ever written."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import unquote

from fastapi import Path, Query
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from mumd.model.views import Event, Timeline, Trend
from mumd.query import replies
from mumd.query.errors import Unknown
from mumd.web.routing import LONGEST_PAGE, Page, Reader, Routes, paged

MOST_ITEMS = 10_000  # users or texts in one question
DEEPEST_RANK = 100_000  # a page of a ranking costs as much as all the pages before it
_SAMPLE_TEXTS = ["The rocket reached orbit", "A recipe for sourdough"]

routes = Routes("/api")

Summary = TypeVar("Summary", replies.TopicSummary, replies.StorySummary, replies.GroupSummary)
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


class TextsRequest(BaseModel):
    model_config = _body(texts=_SAMPLE_TEXTS)
    texts: list[str] = Field(max_length=MOST_ITEMS)


class RankRequest(TextsRequest):
    model_config = _body(texts=_SAMPLE_TEXTS, group=0)
    user: str | None = None
    group: int | None = None
    recent: bool = False


def _one(summaries: Iterable[Summary], kind: str, id: int) -> Summary:
    for summary in summaries:
        if summary.id == id:
            return summary
    raise Unknown(f"There is no {kind} {id}.")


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


@routes.add("GET", "/users/{user:path}", "users")
def profile(reader: Reader, user: User) -> replies.Profile:
    """A user's topics, lifetime and recent; how far they have moved; their group."""
    return reader[user]


@routes.add("POST", "/profiles", "users")
def profiles(reader: Reader, question: UsersRequest) -> list[replies.Profile | None]:
    """Many profiles at once, in order, with null for an unknown user."""
    return reader.get_many(question.users)


@routes.add("GET", "/topics", "topics")
def topics(reader: Reader, page: Everything, merged: bool = False) -> list[replies.TopicSummary]:
    """Largest first; with `merged`, also those that joined another."""
    return page.of(reader.topics(merged))


@routes.add("GET", "/topics/{id}", "topics")
def topic(reader: Reader, id: int) -> replies.TopicSummary:
    return _one(reader.topics(merged=True), "topic", id)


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
    return _one(reader.groups(), "group", id)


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
def stories(reader: Reader, page: Everything, active: bool = False) -> list[replies.StorySummary]:
    """Running stories and, unless `active`, notable ended ones; largest first."""
    return page.of(reader.stories(active))


@routes.add("GET", "/stories/{id}", "stream")
def story(reader: Reader, id: int) -> replies.StorySummary:
    return _one(reader.stories(), "story", id)


@routes.add("GET", "/trending", "stream")
def trending(reader: Reader, page: Everything) -> list[Trend]:
    """Topics and stories, by their rise against their own past."""
    return page.of(reader.trending())


@routes.add("GET", "/timeline", "stream")
def timeline(
    reader: Reader,
    kind: Literal["topic", "story"] | None = None,
    id: Annotated[list[int] | None, Query()] = None,
) -> Timeline:
    """Posts by period, for every topic and story or only for some."""
    return reader.timeline(kind, id or ())


@routes.add("GET", "/events", "stream")
def events(
    reader: Reader,
    page: Annotated[Page, paged(50, DEEPEST_RANK)],
    kind: Annotated[list[str] | None, Query()] = None,
) -> list[Event]:
    """The latest births, merges, alarms and swaps, oldest first. The next page goes further back."""
    return page.of_first(reader.events(page.reach, kind or ())[::-1])[::-1]
