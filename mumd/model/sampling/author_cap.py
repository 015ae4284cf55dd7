"""The cap on any one author's posts, and the sample that it leaves of a set of posts."""

import numpy as np

from mumd.arrays import Ints, bounds_of
from mumd.model.hashing import distinct
from mumd.model.text.lexicon import Posts


class SamplingParameters:
    """A cap is a multiple of an equal share of the sample."""

    for_words = 3.0  # word2vec and stories need text more than they need balance
    for_topics = 1.6  # topics that weigh all authors alike give the quiet ones better profiles
    harmless_share = 0.005  # the lowest cap: too little to own a topic
    least_share, least_posts = 0.25, 200  # always kept, so that one person's archive is still learned from
    flood_share, flood_times = 0.1, 10  # a flood has more than this share, and this many equal shares
    window = 2000  # new texts of a stream, after which its authors' counts are halved
    first_cap = 30  # posts, until the first window has passed


_P = SamplingParameters
FOR_TOPICS = _P.for_topics


def author_cap(counts: Ints, equal_shares: float) -> int:
    """The most posts that an author may keep, given each author's count."""
    kept = np.cumsum(len(counts) - np.cumsum(np.bincount(counts))[:-1])  # under caps of 1, 2, ...
    share = max(_P.harmless_share, equal_shares / len(counts))
    fair = np.count_nonzero(np.arange(1, len(kept) + 1) <= share * kept)
    needed = np.searchsorted(kept, max(_P.least_share * kept[-1], _P.least_posts)) + 1
    return int(max(fair, needed))


def fair_rows(posts: Posts, equal_shares: float = _P.for_words, among: Ints | None = None) -> Ints:
    """Each text once, within the cap, shuffled by their keys so that the order of arrival plays no part."""
    rows = np.arange(len(posts)) if among is None else among
    rows = rows[posts.bounds[rows + 1] > posts.bounds[rows]]
    rows = rows[np.argsort(posts.fingerprints[rows] + posts.authors[rows])]
    rows = rows[distinct(posts.fingerprints[rows])[0]]
    if not len(rows):
        return rows
    authors = distinct(posts.authors[rows])[1]
    return rows[_ranks(authors) < author_cap(np.bincount(authors), equal_shares)]


def founding_rows(posts: Posts) -> Ints:
    """The rows in which topics are first found. An author who floods the stream is left out altogether.

    Even their capped share would found a topic, if nobody else used their words.
    """
    authors = distinct(posts.authors)[1]
    shares = np.bincount(authors) / max(len(authors), 1)
    floods = shares > max(_P.flood_share, _P.flood_times / max(len(shares), 1))
    others = np.flatnonzero(~floods[authors])
    return fair_rows(posts, _P.for_topics, others if len(others) >= _P.least_share * len(posts) else None)


def _ranks(authors: Ints) -> Ints:
    """For each post, how many of its author's come before it."""
    places = np.arange(len(authors))
    order = np.argsort(authors * np.int64(len(authors)) + places)
    ranks = np.empty_like(places)
    ranks[order] = places - bounds_of(np.bincount(authors))[authors[order]]
    return ranks
