"""Profiles of any period, added up from the records of single posts."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import get_args

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.query.catalogue import NO_GROUP, Catalogue, ProfileTable
from mumd.query.lookup import Lookup
from mumd.query.periods import Span, Unit, period_starts
from mumd.query.replies import PeriodProfile, PeriodShare, Profile, UserHistory
from mumd.query.users.profiles import by_row, held_topics, profiles, ranked_cells
from mumd.state.profiles.lookup import History

_POSTS_AT_ONCE = 500_000  # bounds the memory that many users' records take
_MOST_PERIODS = 30  # where the unit is left to us,
_POSTS_A_PERIOD = 50  # and fewer for a user with few posts, whose shares would be noise
_FEWEST_PERIODS = 6


def shares_by(
    rows: Ints, count: int, posts: History, catalogue: Catalogue, factors: Floats | None = None
) -> Floats:
    """Count × topics: the shares of the posts that `rows` puts in each row."""
    weights = posts.weights if factors is None else posts.weights * factors[:, None]
    post, place = np.nonzero(weights)
    return catalogue.dense(count, rows[post], posts.topics[post, place], weights[post, place])[0]


def in_period(lookup: Lookup, table: ProfileTable, catalogue: Catalogue, span: Span) -> ProfileTable:
    """The same users' profiles of a period. Recent shares decay from the latest post in it."""
    posts, count = lookup.history(table.users, span), len(table.users)
    latest = np.full(count, np.nan)
    np.fmax.at(latest, posts.rows, posts.times)
    decay = 0.5 ** ((latest[posts.rows] - posts.times) / catalogue.half_life)
    lifetime, recent = (shares_by(posts.rows, count, posts, catalogue, each) for each in (None, decay))
    counts = np.bincount(posts.rows, minlength=count)
    groups = np.where(counts, catalogue.groups_of(lifetime), NO_GROUP)
    return replace(table, posts=counts, latest=latest, lifetime=lifetime, recent=recent, groups=groups)


def in_chunks(table: ProfileTable) -> Iterator[ProfileTable]:
    """Parts of a table whose records fit in memory."""
    chunks = np.cumsum(table.posts) // _POSTS_AT_ONCE
    return (table.only(np.flatnonzero(chunks == chunk)) for chunk in np.unique(chunks))


def period_profiles(lookup: Lookup, table: ProfileTable, catalogue: Catalogue, span: Span) -> list[Profile]:
    found = []
    for part in in_chunks(table):
        period = in_period(lookup, part, catalogue, span)
        labels = lookup.labels.between(
            catalogue, span.since, span.until, held_topics(period.lifetime, catalogue)
        )
        found += profiles(period, catalogue, lookup.labels, labels)
    return found


def user_history(lookup: Lookup, name: str, by: str | None, span: Span) -> UserHistory:
    """Periods without a post are left out, and so are posts without a date."""
    user = lookup.one(name)[0].users[0]
    posts = lookup.history([user], span or Span(-np.inf))
    catalogue = lookup.catalogue()
    most = int(np.clip(len(posts.times) // _POSTS_A_PERIOD, _FEWEST_PERIODS, _MOST_PERIODS))
    by = by or next((unit for unit in get_args(Unit) if _periods_spanned(posts.times, unit) <= most), "year")
    starts, periods, counts = np.unique(
        period_starts(posts.times, by), return_inverse=True, return_counts=True
    )
    shares = shares_by(periods, len(starts), posts, catalogue)
    named = period_labels(lookup, catalogue, starts, by, held_topics(shares, catalogue))
    rows, columns = ranked_cells(shares, ~catalogue.is_subject)
    cells = zip(
        rows.tolist(), catalogue.topics[columns].tolist(), (100 * shares[rows, columns]).tolist(), strict=True
    )
    topics = [
        PeriodShare(id, named[row][id], share, catalogue.registry[id].subject) for row, id, share in cells
    ]
    parts = (
        [datetime.fromtimestamp(start, UTC) for start in starts],
        counts.tolist(),
        by_row(topics, rows, len(starts)),
    )
    return UserHistory(user, by, list(map(PeriodProfile, *parts)))


def _periods_spanned(times: Floats, by: str) -> float:
    if not len(times):
        return 0
    first, last = period_starts(np.array([times.min(), times.max()]), by)
    return float((last - first) / (period_starts(np.array([first]), by, later=1)[0] - first) + 1)


def period_labels(
    lookup: Lookup, catalogue: Catalogue, starts: Floats, by: str, topics: list[int] | None = None
) -> list[dict[int, str]]:
    return lookup.labels.by_period(
        catalogue, starts.tolist(), period_starts(starts, by, later=1).tolist(), topics
    )
