"""Finds users: those like another, a topic's audience, a group's members, and those with a name."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.query.catalogue import Catalogue, ProfileTable
from mumd.query.errors import BadQuestion
from mumd.query.lookup import Lookup
from mumd.query.replies import AudienceMember, Listing, Person, SimilarUser
from mumd.query.users.index import UserIndex, highest
from mumd.query.users.index_refresh import FreshIndex

_PRIOR_POSTS = 10  # pseudo-counts on other topics: 5 posts of 5 rank below 100 of 200
_SPARE = 400  # candidates beyond those asked for, as some have changed since they were indexed
_DECIMALS = 6  # beyond them, equal profiles differ by rounding

Rescore = Callable[[ProfileTable, Catalogue], Floats]


@dataclass(frozen=True)
class Activity:
    """What a user needs in order to be listed."""

    posts: int = 1
    since: float | None = None  # their latest post is no earlier

    def met_by(self, users: UserIndex | ProfileTable) -> Mask:
        enough = users.posts >= self.posts
        return enough if self.since is None else enough & (users.latest >= self.since)


class UserSearch:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self.index = lookup, FreshIndex(lookup)

    def similar(self, name: str, limit: int, activity: Activity) -> list[SimilarUser]:
        self._lookup.one(name)  # an unknown user is refused before any index is built
        index = self.index.current()
        me, catalogue = self._lookup.one(name)
        held = np.flatnonzero(me.lifetime[0])

        def rescore(table: ProfileTable, catalogue: Catalogue) -> Floats:
            mine = np.bincount(catalogue.columns[me.topics[held]], me.lifetime[0, held], len(table.topics))
            others = np.array([user != me.users[0] for user in table.users], np.bool_)
            similarities: Floats = np.sqrt(table.lifetime) @ np.sqrt(mine) * others
            return similarities

        best = self._best(index, index.similarities(me.lifetime[0], catalogue), rescore, limit, activity)
        return [SimilarUser(*table.person(row), score) for table, _, row, score in best]

    def audience(
        self, topic: int, limit: int, activity: Activity, by_posts: bool = False
    ) -> list[AudienceMember]:
        """By their smoothed share of the topic, or by their number of posts on it."""
        self._lookup.catalogue().column_of(topic)
        index, catalogue = self.index.current(), self._lookup.catalogue()

        def scored(shares: Floats, posts: Ints) -> Floats:
            return shares * posts if by_posts else 100 * shares * posts / (posts + _PRIOR_POSTS)

        def rescore(table: ProfileTable, catalogue: Catalogue) -> Floats:
            return scored(table.lifetime[:, catalogue.column_of(topic)], table.posts)

        def member(table: ProfileTable, catalogue: Catalogue, row: int, _: float) -> AudienceMember:
            column, posts = catalogue.column_of(topic), int(table.posts[row])
            share, recent = float(table.lifetime[row, column]), float(table.recent[row, column])
            score = round(100 * share * posts / (posts + _PRIOR_POSTS), _DECIMALS)
            return AudienceMember(*table.person(row), 100 * share, 100 * recent, score, share * posts)

        scores = scored(index.shares(catalogue.column_of(topic), catalogue), index.posts)
        return [member(*found) for found in self._best(index, scores, rescore, limit, activity)]

    def search(self, text: str, limit: int, offset: int, sort: str) -> Listing[Person]:
        """In the order "match", an exact id or name comes first, then names that start with the text."""
        part = text.encode(errors="replace").decode().strip().removeprefix("@").lower()
        index = self.index.current()
        rows = _in_order(
            index, index.containing(part) if part else None, "posts" if sort == "match" else sort
        )
        exact = []
        if part and sort == "match":
            exact = self._lookup.find([text.strip()])[1].users  # they may be newer than the index
            rows = rows[~index.users.gather(rows).is_in(exact).to_numpy()] if exact else rows
            starts = index.names.str.starts_with(part).to_numpy()[rows]
            rows = np.concatenate([rows[starts], rows[~starts]])
        others = rows[max(offset - len(exact), 0) : offset + limit - len(exact)]
        return self._listing(exact[offset:] + index.users.gather(others).to_list(), len(exact) + len(rows))

    def members(self, group: int, limit: int, offset: int, sort: str) -> Listing[Person]:
        self._lookup.catalogue().shares_of(group)  # an unknown group is refused before any index is built
        index = self.index.current()
        memberships = index.memberships(self._lookup.catalogue())
        inside = memberships.groups == group
        if sort == "typical":
            rows = memberships.typical_first[inside[memberships.typical_first]]
        else:
            rows = _in_order(index, inside, sort)
        return self._listing(index.users.gather(rows[offset : offset + limit]).to_list(), len(rows))

    def _listing(self, users: list[str], total: int) -> Listing[Person]:
        """Users who are gone since they were indexed drop out here."""
        table, _ = self._lookup.exactly(users)
        people = [Person(*table.person(row)) for row in range(len(table.users))]
        return Listing(people, total - len(users) + len(people))

    def _best(
        self, index: UserIndex, scores: Floats, rescore: Rescore, limit: int, activity: Activity
    ) -> Iterator[tuple[ProfileTable, Catalogue, int, float]]:
        """The index's best, scored again from their stored profiles. Users who are gone drop out here."""
        wanted, scores = limit + _SPARE, scores * activity.met_by(index)
        while True:
            best = index.users.gather(highest(scores, wanted)).to_list()
            table, catalogue = self._lookup.exactly(list(dict.fromkeys(best)))
            fresh = (rescore(table, catalogue) * activity.met_by(table)).round(_DECIMALS)
            rows = np.lexsort((-table.posts, -fresh))[: min(limit, np.count_nonzero(fresh))].tolist()
            if len(rows) == limit or len(best) < wanted:
                return ((table, catalogue, row, float(fresh[row])) for row in rows)
            wanted *= 4


def _in_order(index: UserIndex, chosen: Mask | None, sort: str) -> Ints:
    if sort not in ("posts", "name", "latest"):
        raise BadQuestion(f"Users cannot be sorted by {sort}: choose posts, name or latest.")
    rows = (
        np.arange(len(index)) if sort == "posts" else index.by_name if sort == "name" else index.latest_first
    )
    return rows if chosen is None else rows[chosen[rows]]
