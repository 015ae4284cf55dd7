"""Decides which posts teach the model: each text once, and no author out of proportion."""

import numpy as np

from mumd.arrays import Ints, Keys, bounds_of
from mumd.model.hashing import distinct
from mumd.model.text.lexicon import Posts

# An author's limit, as a multiple of an equal share. word2vec needs text more than it needs balance,
# while topics that weigh all authors alike serve the quiet ones' profiles better.
FOR_WORDS, FOR_TOPICS = 3.0, 1.6
_HARMLESS_SHARE = 0.005  # anyone may have this much: too little to own a topic
_LEAST_KEPT_SHARE, _LEAST_KEPT = 0.25, 200  # so that one person's archive is still learned from
_FLOOD_SHARE, _FLOOD_TIMES = 0.1, 10  # of all posts, and times an equal share
_REMEMBERED_TEXTS = 1 << 17


def fair_rows(posts: Posts, loudest: float = FOR_WORDS, among: Ints | None = None) -> Ints:
    """The rows to learn from, shuffled by their keys, so that the order of arrival plays no part."""
    rows = np.arange(len(posts)) if among is None else among
    rows = rows[posts.bounds[rows + 1] > posts.bounds[rows]]
    rows = rows[np.argsort(posts.fingerprints[rows] + posts.authors[rows])]
    rows = rows[distinct(posts.fingerprints[rows])[0]]
    if not len(rows):
        return rows
    turns = _turns(distinct(posts.authors[rows])[1])
    return rows[turns < _allowance(turns, loudest)]


def founding_rows(posts: Posts) -> Ints:
    """The rows in which topics are first found. An author who floods the stream has no say at all.

    Even their fair share would found a topic, if nobody else used their words.
    """
    authors = distinct(posts.authors)[1]
    shares = np.bincount(authors) / max(len(authors), 1)
    floods = shares > max(_FLOOD_SHARE, _FLOOD_TIMES / max(len(shares), 1))
    calm = np.flatnonzero(~floods[authors])
    return fair_rows(posts, FOR_TOPICS, calm if len(calm) >= _LEAST_KEPT_SHARE * len(posts) else None)


def _turns(authors: Ints) -> Ints:
    """For each post, how many of its author's come before it."""
    places = np.arange(len(authors))
    order = np.argsort(authors * np.int64(len(authors)) + places)
    turns = np.empty_like(places)
    turns[order] = places - bounds_of(np.bincount(authors))[authors[order]]
    return turns


def _allowance(turns: Ints, loudest: float) -> int:
    """The most posts that an author may keep without passing the permitted share of all that are kept."""
    kept = np.cumsum(np.bincount(turns))  # under allowances of 1, 2, ...
    share = max(_HARMLESS_SHARE, loudest / kept[0])
    fair = np.count_nonzero(np.arange(1, len(kept) + 1) <= share * kept)
    needed = np.searchsorted(kept, max(_LEAST_KEPT_SHARE * len(turns), _LEAST_KEPT)) + 1
    return int(max(fair, needed))


class HeardTexts:
    """Remembers the latest texts in constant memory. A text that keeps coming is never forgotten."""

    def __init__(self) -> None:
        self._prints = np.zeros(_REMEMBERED_TEXTS, np.uint64)

    def news(self, fingerprints: Keys) -> Ints:
        """The rows whose text was not heard before this call."""
        slots = fingerprints >> np.uint64(8) & np.uint64(_REMEMBERED_TEXTS - 1)
        rows = np.flatnonzero(self._prints[slots] != fingerprints)
        self._prints[slots] = fingerprints
        return rows
