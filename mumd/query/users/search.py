"""Finds users: those like another, a topic's audience, and those with a name."""

from collections.abc import Callable, Iterator

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.query.catalogue import Catalogue, ProfileTable
from mumd.query.lookup import Lookup
from mumd.query.replies import AudienceMember, Person, SimilarUser
from mumd.query.users.index import UserIndex
from mumd.query.users.index_refresh import FreshIndex

_PRIOR_POSTS = 10  # pseudo-counts on other topics: 5 posts of 5 rank below 100 of 200
_SPARE = 400  # candidates beyond those asked for, as some have changed since they were indexed
_DECIMALS = 6  # beyond them, equal profiles differ by rounding

Rescore = Callable[[ProfileTable, Catalogue], Floats]


class UserSearch:
    def __init__(self, lookup: Lookup) -> None:
        self._lookup, self.index = lookup, FreshIndex(lookup)

    def similar(self, name: str, limit: int, min_posts: int) -> list[SimilarUser]:
        self._lookup.one(name)  # an unknown user is refused before any index is built
        index = self.index.current()
        me, catalogue = self._lookup.one(name)
        held = np.flatnonzero(me.lifetime[0])

        def rescore(table: ProfileTable, catalogue: Catalogue) -> Floats:
            mine = np.bincount(catalogue.columns[me.topics[held]], me.lifetime[0, held], len(table.topics))
            others = np.array([user != me.users[0] for user in table.users], np.bool_)
            similarities: Floats = (
                np.sqrt(table.lifetime) @ np.sqrt(mine) * (others & (table.posts >= min_posts))
            )
            return similarities

        scores = index.similarities(me.lifetime[0], catalogue)
        if min_posts > 1:
            scores *= index.posts >= min_posts
        best = self._best(index, scores, rescore, limit)
        return [SimilarUser(*table.person(row), score) for table, _, row, score in best]

    def audience(self, topic: int, limit: int, min_posts: int) -> list[AudienceMember]:
        self._lookup.catalogue().column_of(topic)
        index, catalogue = self.index.current(), self._lookup.catalogue()

        def smoothed(shares: Floats, posts: Ints) -> Floats:
            return shares * (posts >= min_posts) * posts / (posts + _PRIOR_POSTS)

        def rescore(table: ProfileTable, catalogue: Catalogue) -> Floats:
            return 100 * smoothed(table.lifetime[:, catalogue.column_of(topic)], table.posts)

        scores = smoothed(index.shares(catalogue.column_of(topic), catalogue), index.posts)
        return [
            AudienceMember(
                *table.person(row),
                100 * float(table.lifetime[row, latest.column_of(topic)]),
                100 * float(table.recent[row, latest.column_of(topic)]),
                score,
            )
            for table, latest, row, score in self._best(index, scores, rescore, limit)
        ]

    def search(self, prefix: str, limit: int) -> list[Person]:
        """Whoever has exactly that id or name comes first, even if they are newer than the index."""
        start = prefix.encode(errors="replace").decode().removeprefix("@").lower()
        index, exact = self.index.current(), self._lookup.find([prefix])[1]

        def rescore(table: ProfileTable, _: Catalogue) -> Floats:
            matches = [name.lower().startswith(start) for name in table.names]
            return np.where(matches, table.posts.astype(float), 0.0)

        scores = index.posts.astype(np.float32) * (index.named(start) if start else True)
        found = [table.person(row) for table, _, row, _ in self._best(index, scores, rescore, limit)]
        people = dict.fromkeys([*map(exact.person, range(len(exact.users))), *found])
        return [Person(*person) for person in people][:limit]

    def _best(
        self, index: UserIndex, scores: Floats, rescore: Rescore, limit: int
    ) -> Iterator[tuple[ProfileTable, Catalogue, int, float]]:
        """The index's best, scored again from their stored profiles. Users who are gone drop out here."""
        wanted = limit + _SPARE
        while True:
            candidates = list(dict.fromkeys(best := index.best(scores, wanted)))
            table, catalogue = self._lookup.exactly(candidates)
            fresh = rescore(table, catalogue).round(_DECIMALS)
            rows = np.lexsort((-table.posts, -fresh))[: min(limit, np.count_nonzero(fresh))].tolist()
            if len(rows) == limit or len(best) < wanted:
                return ((table, catalogue, row, float(fresh[row])) for row in rows)
            wanted *= 4
