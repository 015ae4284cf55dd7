"""The Python reader. The CLI and the HTTP API ask it their questions too.

What needs polars, SciPy or the model is imported at the first question that does: a profile needs none.
"""

import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from mumd.model.views import Event
from mumd.query import replies, summaries, themes, topics
from mumd.query.errors import BadQuestion
from mumd.query.lookup import Lookup
from mumd.query.periods import Span, Time, Unit
from mumd.query.ranking import Ranker
from mumd.query.replies import AUDIENCE_MIN_POSTS, USERS_LISTED, Listing, Person, Profile
from mumd.query.stories.replies import StoryDetail, StoryOrder, StorySummary, Timeline, Trend
from mumd.query.users import groups
from mumd.query.users.associations import associations
from mumd.query.users.history import period_profiles, user_history
from mumd.query.users.profiles import profiles
from mumd.settings.state import StateSettings
from mumd.state.redis.client import Store
from mumd.state.redis.keys import DAY

if TYPE_CHECKING:
    import polars as pl

    from mumd.query.texts import Scorer
    from mumd.query.users.search import Activity, UserSearch

_ALL = 2**40


class Profiles:
    """Reads profiles, and what mumd has found, while it runs or afterwards. Threads may share one.

    >>> with Profiles(redis="redis://localhost:6379") as profiles:
    ...     profile = profiles.get("@someone")

    Without arguments it follows the MUMD_* variables, and then opens the folder mumd-state.
    """

    def __init__(
        self, redis: str | None = None, *, state: str | Path | None = None, namespace: str | None = None
    ) -> None:
        store = Store(StateSettings.load({"redis": redis, "state": state, "namespace": namespace}))
        self._read_from(store)
        self._resources.enter_context(store)

    @classmethod
    def of(cls, store: Store) -> Self:
        """A reader on a connection that is already open, and that it leaves open."""
        reader = cls.__new__(cls)
        reader._read_from(store)
        return reader

    def _read_from(self, store: Store) -> None:
        self.lookup, self._resources, self._loading = Lookup(store), ExitStack(), threading.Lock()
        self._ranker = Ranker(self.lookup)
        self._loaded_user_search: UserSearch | None = None
        self._loaded_scorer: Scorer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._resources.close()

    def get(self, user: str, since: Time | None = None, until: Time | None = None) -> Profile | None:
        """A user's profile, by id or by handle, in any letter case and with or without the @.

        With `since` or `until`, it is the profile of the posts from `since` up to, but not at, `until`.
        """
        return self.get_many([user], since, until)[0]

    def __getitem__(self, user: str) -> Profile:
        """As `get`, but an unknown user is an error."""
        return profiles(*self.lookup.one(str(user)), self.lookup.labels)[0]

    def __contains__(self, user: str) -> bool:
        return bool(self.lookup.find([str(user)])[0])

    def get_many(
        self, users: Iterable[str], since: Time | None = None, until: Time | None = None
    ) -> list[Profile | None]:
        """The profile of each user, in order, with None for an unknown one."""
        names, span = _several(users), Span.of(since, until)
        known, table, catalogue = self.lookup.find(names)
        read = (
            period_profiles(self.lookup, table, catalogue, span)
            if span
            else profiles(table, catalogue, self.lookup.labels)
        )
        return list(map(dict(zip(known, read, strict=True)).get, range(len(names))))

    def __iter__(self) -> Iterator[Profile]:
        catalogue = self.lookup.catalogue()
        for table in self.lookup.walk(catalogue):
            yield from profiles(table, catalogue, self.lookup.labels)

    def history(
        self,
        user: str,
        by: Unit | None = None,
        since: Time | None = None,
        until: Time | None = None,
    ) -> replies.UserHistory:
        """A user's shares in each period. By default the unit suits the number and span of their posts."""
        return user_history(self.lookup, str(user), by, Span.of(since, until))

    def compare(
        self,
        *users: str,
        labels: Mapping[str, str] | None = None,
        periods: Iterable[str] = (),
        since: Time | None = None,
        until: Time | None = None,
    ) -> replies.Comparison:
        """What sets apart some users, the sets that `labels` puts users in, or periods such as "2021"."""
        from mumd.query.users.compare import compare, parse_period

        spans, span = [(text, parse_period(text)) for text in _several(periods)], Span.of(since, until)
        if spans and span:
            raise BadQuestion("Give either periods, or since and until.")
        sets = None if labels is None else {str(user): str(label) for user, label in labels.items()}
        return compare(self.lookup, _several(users), sets, spans or [("", span)])

    def similar(
        self, user: str, limit: int = USERS_LISTED, min_posts: int = 1, active_days: float | None = None
    ) -> list[replies.SimilarUser]:
        """The users whose lifetime shares are nearest to this user's.

        With `active_days`, only those who posted within so many days of the stream's own time.
        """
        return self._user_search.similar(str(user), _positive(limit), self._activity(min_posts, active_days))

    def audience(
        self,
        topic: int,
        limit: int = USERS_LISTED,
        min_posts: int = AUDIENCE_MIN_POSTS,
        active_days: float | None = None,
    ) -> list[replies.AudienceMember]:
        """The users who give most of their posts to a topic, with a discount for having few posts."""
        return self._user_search.audience(topic, _positive(limit), self._activity(min_posts, active_days))

    def search(
        self, text: str = "", limit: int = USERS_LISTED, offset: int = 0, sort: replies.UserOrder = "match"
    ) -> Listing[Person]:
        """The users with this text anywhere in their name or id. `total` says how many there are in all."""
        return self._user_search.search(str(text), _positive(limit), _offset(offset), sort)

    def members(
        self, group: int, limit: int | None = None, offset: int = 0, sort: replies.MemberOrder = "posts"
    ) -> Listing[Person]:
        """The users of a group; by default, all of them."""
        return self._user_search.members(
            group, _positive(_ALL if limit is None else limit), _offset(offset), sort
        )

    def build_index(self) -> None:
        """Index the users now. Otherwise the first question that looks at all of them does."""
        self._user_search.index.current()

    def classify(self, texts: Iterable[str]) -> list[replies.TextTopics]:
        """The topics of each text, and the running story that it belongs to. Nothing is learned."""
        return self._scorer.classify(_several(texts))

    def rank(
        self, texts: Iterable[str], *, user: str | None = None, group: int | None = None, recent: bool = False
    ) -> list[replies.RankedText]:
        """The texts, best first for a user (by lifetime or `recent` shares) or for a whole group."""
        if (user is None) == (group is None) or (recent and user is None):
            raise BadQuestion("Rank texts for either a user or a group. Only a user has recent shares.")
        classified = self.classify(texts)
        if group is not None:
            return self._ranker.for_group(classified, group, self.lookup.catalogue())
        return self._ranker.for_user(classified, *self.lookup.one(str(user)), recent)

    def associations(self, topic: int | None = None) -> list[replies.Association]:
        """Pairs of topics, or one topic's partners; those that most go together first."""
        return associations(self.lookup, topic)

    def status(self) -> replies.Status:
        return summaries.status(self.lookup)

    def topics(self, merged: bool = False, word: str = "") -> list[replies.TopicSummary]:
        """Largest first, and chatter last. With `merged`, also those that joined another."""
        return topics.topics(self.lookup, merged, word)

    def topic(self, id: int, by: Unit | None = None) -> replies.TopicDetail:
        """One topic: its label period by period, lineage, example posts and leading authors."""
        authors = self._user_search.audience(id, USERS_LISTED, self._activity(1, None), by_posts=True)
        return topics.topic(self.lookup, id, by, authors)

    def themes(self) -> list[themes.ThemeSummary]:
        """The level above topics: largest first, and "other" last."""
        return themes.themes(self.topics())

    def stories(
        self,
        active: bool = False,
        word: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        topic: int | None = None,
        sort: StoryOrder = "posts",
        limit: int | None = None,
        offset: int = 0,
    ) -> Listing[StorySummary]:
        """The stories that are running, that trended, or that reached 20 posts."""
        from mumd.query.stories import listing

        limit = None if limit is None else _positive(limit)
        page = listing.stories(
            self.lookup, word, Span.of(since, until), active, topic, sort, _offset(offset), limit
        )
        return Listing(page.stories, page.total)

    def story(self, id: int) -> StoryDetail:
        """One story, with merges followed: its first and leading authors, and example posts."""
        from mumd.query.stories import listing

        return listing.story(self.lookup, id)

    def groups(self) -> list[replies.GroupSummary]:
        """Groups of like-minded users, largest first."""
        return groups.groups(self.lookup, self._user_search.index.current())

    def group_history(self) -> list[replies.GroupChange]:
        """The groups' sizes at each of the latest fits, and who moved between them; oldest first."""
        return groups.group_history(self.lookup.store)

    def group_map(self) -> replies.GroupMap:
        """The groups and a sample of users, on a plane."""
        from mumd.query.users.group_map import group_map

        return group_map(self.lookup)

    def trending(self) -> list[Trend]:
        """Topics and stories, by their rise against their own past."""
        from mumd.query.stories.trending import trending

        return trending(self.lookup)

    def timeline(
        self,
        kind: Literal["topic", "story"] | None = None,
        ids: Collection[int] = (),
        by: str | None = None,
        since: Time | None = None,
        until: Time | None = None,
        max_periods: int = 512,
    ) -> Timeline:
        """Posts by period, for topics and stories. Without `by`, the finest unit within `max_periods`."""
        from mumd.query.stories.timeline import timeline

        return timeline(self.lookup, kind, ids, by, Span.of(since, until), self.lookup.labels, max_periods)

    def events(self, count: int = 100, kinds: Collection[str] = ()) -> list[Event]:
        """The latest births, merges, alarms and swaps, oldest first."""
        return summaries.events(self.lookup, count, kinds)

    def frames(
        self, table: str, by: Unit | None = None, since: Time | None = None, until: Time | None = None
    ) -> Iterator["pl.DataFrame"]:
        """One of the tables of `mumd export`, some thousands of rows at a time."""
        from mumd.query import export

        return iter(export.frames(self.lookup, table, by, Span.of(since, until)))

    def frame(
        self, table: str, by: Unit | None = None, since: Time | None = None, until: Time | None = None
    ) -> "pl.DataFrame":
        """A whole table as a polars frame."""
        import polars as pl

        return pl.concat(self.frames(table, by, since, until))

    def _activity(self, min_posts: int, days: float | None) -> "Activity":
        from mumd.query.users.search import Activity

        if days is None:
            return Activity(min_posts)
        if not days > 0:
            raise BadQuestion(f"The number of days must be more than 0, not {days}.")
        if (clock := self.status().clock) is None:
            raise BadQuestion("These posts have no dates, so it is not known who was active lately.")
        return Activity(min_posts, clock.timestamp() - days * DAY)

    @property
    def _user_search(self) -> "UserSearch":
        from mumd.query.users.search import UserSearch

        with self._loading:
            if not self._loaded_user_search:
                self._loaded_user_search = UserSearch(self.lookup)
                self._resources.callback(self._loaded_user_search.index.close)
            return self._loaded_user_search

    @property
    def _scorer(self) -> "Scorer":
        from mumd.query.texts import Scorer

        with self._loading:
            self._loaded_scorer = self._loaded_scorer or Scorer(self.lookup)
            return self._loaded_scorer


def _several(items: Iterable[str]) -> list[str]:
    """One string is one item, not its letters. Ids from a data frame are often numbers."""
    return [items] if isinstance(items, str) else list(map(str, items))


def _offset(offset: int) -> int:
    if offset < 0:
        raise BadQuestion(f"The offset must be 0 or more, not {offset}.")
    return offset


def _positive(limit: int) -> int:
    if limit < 1:
        raise BadQuestion(f"The limit must be 1 or more, not {limit}.")
    return limit
