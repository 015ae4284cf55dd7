"""Every user's shares in the reader's memory, for the questions that must look at everyone.

It only proposes candidates, whose profiles are then read afresh.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from scipy import sparse

from mumd.arrays import Floats, Ints, Mask
from mumd.query.catalogue import Catalogue
from mumd.query.lookup import Page
from mumd.state.profiles.codec import Sums

_BLOCK = 256
_ROWS_AT_ONCE = 100_000  # bounds the users × groups array


@dataclass(frozen=True)
class Memberships:
    """Each user's group, by one fit of the groups."""

    fit: object
    groups: Ints
    distances: Floats  # from the group's centre

    @cached_property
    def typical_first(self) -> Ints:
        return np.argsort(self.distances, kind="stable")


@dataclass
class UserIndex:
    """Its rows are in order of posts, most first, and then of id."""

    users: pl.Series
    ids: pl.Series  # in lower case
    names: pl.Series  # lower-case handles, or ids where there is no handle
    posts: Ints
    latest: Floats
    topics: Ints  # the id of each column
    roots: sparse.csc_array  # users × topics: square roots of lifetime shares
    _memberships: Memberships | None = field(default=None, init=False)

    @classmethod
    def of(cls, catalogue: Catalogue, pages: Iterable[Page]) -> Self:
        parts = [_indexed(catalogue, *page) for page in pages] or [_indexed(catalogue, [], [])]
        people = pl.concat([people for people, _ in parts]).with_row_index()
        people = people.sort("posts", "user", descending=[True, False])
        roots = sparse.vstack([roots for _, roots in parts], format="csr")[people["index"].to_numpy()]
        ids = people["user"].str.to_lowercase()
        names = people["handle"].str.to_lowercase().fill_null(ids)
        posts, latest = people["posts"].to_numpy(), people["latest"].to_numpy()
        return cls(people["user"], ids, names, posts, latest, catalogue.topics, roots.tocsc())

    def __len__(self) -> int:
        return len(self.posts)

    def similarities(self, shares: Floats, catalogue: Catalogue) -> Floats:
        """Each user's similarity to these shares, which are over the catalogue's topics."""
        wanted = np.sqrt(shares[catalogue.columns[self.topics]]).astype(np.float32)
        similarities: Floats = self.roots @ wanted
        return similarities

    def shares(self, column: int, catalogue: Catalogue) -> Floats:
        """Each user's share of one of the catalogue's topics, with those that have merged into it."""
        parts = self.roots[:, np.flatnonzero(catalogue.columns[self.topics] == column)]
        return np.bincount(parts.indices, np.square(parts.data), len(self)).astype(float, copy=False)

    def memberships(self, catalogue: Catalogue) -> Memberships:
        if not self._memberships or self._memberships.fit != catalogue.groups:
            centres, rows = catalogue.centres[:, catalogue.columns[self.topics]].T, self.roots.tocsr()
            parts = [
                catalogue.nearest_groups(rows[at : at + _ROWS_AT_ONCE] @ centres)
                for at in range(0, len(self) or 1, _ROWS_AT_ONCE)
            ]
            groups, distances = map(np.concatenate, zip(*parts, strict=True))
            self._memberships = Memberships(catalogue.groups, groups, distances)
        return self._memberships

    def containing(self, text: str) -> Mask:
        """The users with this lower-case text in their name or id."""
        found = self.names.str.contains(text, literal=True) | self.ids.str.contains(text, literal=True)
        return found.to_numpy()

    @cached_property
    def by_name(self) -> Ints:
        return self.names.arg_sort().to_numpy()

    @cached_property
    def latest_first(self) -> Ints:
        return np.argsort(-self.latest, kind="stable")


def highest(scores: Floats, count: int) -> Ints:
    """The rows with the highest scores above zero. In a tie, the earlier row wins."""
    # The count-th highest of the blocks' maxima is a lower bound, so few rows need sorting.
    tops = np.maximum.reduceat(scores, np.arange(0, len(scores), _BLOCK))
    floor = np.sort(tops)[-count] if count < len(tops) else 0
    rows = np.flatnonzero(scores >= floor if floor > 0 else scores > 0)
    if count < len(rows):
        rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
    return rows[np.argsort(-scores[rows], kind="stable")[:count]]


def _indexed(
    catalogue: Catalogue, users: list[str], values: list[bytes]
) -> tuple[pl.DataFrame, sparse.csr_array]:
    sums = Sums.unpack(values)
    rows, columns, (shares,) = catalogue.shares(sums.rows, sums.topics, sums.lifetime)
    places, shape = (rows.astype(np.int32), columns.astype(np.int32)), (len(users), len(catalogue.topics))
    people = pl.DataFrame(
        [users, sums.handles, sums.posts, sums.latest],
        {"user": pl.String, "handle": pl.String, "posts": pl.UInt32, "latest": pl.Float64},
        orient="col",
    )
    return people, sparse.csr_array((shares.astype(np.float32), places), shape).sqrt()
