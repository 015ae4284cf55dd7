"""Decides which posts teach the model: each text once, and no author out of proportion."""

import numpy as np

from mumd.arrays import Ints, Keys, bounds_of
from mumd.model.keys import distinct
from mumd.model.lexicon import Posts

LOUDEST_SHARE = 0.005  # of what is learned; too little to own one of a few dozen topics
LOUDEST_AMONG_FEW = 3  # times an equal share, so that a stream of few authors is still learned from
_REMEMBERED_TEXTS = 1 << 17


def fair_rows(posts: Posts, among: Ints | None = None) -> Ints:
    """The rows to learn from, shuffled by their keys, so that the order of arrival plays no part."""
    rows = np.arange(len(posts)) if among is None else among
    rows = rows[np.argsort(posts.prints[rows] + posts.authors[rows])]
    rows = rows[posts.bounds[rows + 1] > posts.bounds[rows]]
    rows = rows[distinct(posts.prints[rows])[0]]
    if not len(rows):
        return rows
    authors = distinct(posts.authors[rows])[1]
    counts = np.bincount(authors)
    turns = np.empty(len(rows), np.int64)
    turns[np.argsort(authors * np.int64(len(rows)) + np.arange(len(rows)))] = np.arange(
        len(rows)
    ) - np.repeat(bounds_of(counts)[:-1], counts)
    return rows[turns < _allowance(counts)]


def _allowance(counts: Ints) -> int:
    """The most posts that an author may keep without passing the permitted share of all that are kept."""
    share = max(LOUDEST_SHARE, LOUDEST_AMONG_FEW / len(counts))
    allowance = int(counts.max())
    while (lower := int(share * np.minimum(counts, allowance).sum())) < allowance:
        allowance = lower
    return max(allowance, 1)


class HeardTexts:
    """Remembers the latest texts in constant memory. A text that keeps coming is never forgotten."""

    def __init__(self) -> None:
        self._prints = np.zeros(_REMEMBERED_TEXTS, np.uint64)

    def news(self, prints: Keys) -> Ints:
        """The rows whose text was not heard before this call."""
        slots = prints >> np.uint64(8) & np.uint64(_REMEMBERED_TEXTS - 1)
        rows = np.flatnonzero(self._prints[slots] != prints)
        self._prints[slots] = prints
        return rows
