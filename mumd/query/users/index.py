"""Every user's shares in the reader's memory, for the questions that must look at everyone.

It only proposes candidates, whose profiles are then read afresh.
"""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from mumd.arrays import Floats, Ints, Mask
from mumd.query.catalogue import Catalogue
from mumd.query.lookup import Page
from mumd.state.profiles.codec import Sums

_TEXT = np.dtypes.StringDType()  # 16 bytes a name, and no work for the garbage collector
_BLOCK = 256


@dataclass(frozen=True)
class UserIndex:
    users: Any  # ids, as a NumPy array of strings
    names: Any  # lower-case handles, or ids where there is no handle
    posts: Ints
    topics: Ints  # the id of each column
    roots: sparse.csc_array  # users × topics: square roots of lifetime shares

    @classmethod
    def of(cls, catalogue: Catalogue, pages: Iterable[Page]) -> Self:
        parts = [_indexed(catalogue, *page) for page in itertools.chain([([], [])], pages)]
        users, names, posts, roots = zip(*parts, strict=True)
        columns = sparse.vstack(roots, format="csr").tocsc()
        return cls(
            np.concatenate(users), np.concatenate(names), np.concatenate(posts), catalogue.topics, columns
        )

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

    def named(self, prefix: str) -> Mask:
        found: Mask = np.strings.startswith(self.names, prefix)
        return found

    def best(self, scores: Floats, count: int) -> list[str]:
        """The users with the highest scores above zero. In a tie, the one with more posts wins."""
        # The count-th highest of the blocks' maxima is a lower bound, so few users need sorting.
        tops = np.maximum.reduceat(scores, np.arange(0, len(scores), _BLOCK))
        floor = np.sort(tops)[-count] if count < len(tops) else 0
        rows = np.flatnonzero(scores >= floor if floor > 0 else scores > 0)
        if count < len(rows):
            rows = rows[scores[rows] >= np.partition(scores[rows], -count)[-count]]
        users: list[str] = self.users[rows[np.lexsort((-self.posts[rows], -scores[rows]))[:count]]].tolist()
        return users


def _indexed(
    catalogue: Catalogue, users: list[str], values: list[bytes]
) -> tuple[Any, Any, Ints, sparse.csr_array]:
    sums = Sums.unpack(values)
    rows, columns, (shares,) = catalogue.shares(sums, sums.lifetime)
    places, shape = (rows.astype(np.int32), columns.astype(np.int32)), (len(users), len(catalogue.topics))
    roots = sparse.csr_array((shares.astype(np.float32), places), shape).sqrt()
    names = [(handle or user).lower() for user, handle in zip(users, sums.handles, strict=True)]
    return np.array(users, _TEXT), np.array(names, _TEXT), sums.posts.astype(np.uint32), roots
