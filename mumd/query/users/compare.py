"""What sets users, sets of users or periods apart. In a set, each user with a post counts the same."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from mumd.arrays import Floats, Ints, Mask
from mumd.query.catalogue import Catalogue, ProfileTable
from mumd.query.errors import BadQuestion, Unknown
from mumd.query.lookup import Lookup
from mumd.query.periods import Span, parse_time, period_starts
from mumd.query.replies import Comparison, Side, ThemeContrast, TopicContrast
from mumd.query.themes import theme_columns
from mumd.query.users.history import in_chunks, in_period
from mumd.state.profiles.lookup import exactly

MOST_SIDES = 100
_FALSE_ALARMS = 0.05  # the chance of any clear difference between like sides (Bonferroni)
_LEAST_LEAD = 1e-9  # less is rounding
_USERS_AT_ONCE = 10_000


@dataclass
class _Moments:
    """Of one side's shares: of the topics, and then of the themes."""

    sums: Floats
    squares: Floats
    users: int = 0
    posts: int = 0
    reciprocal_posts: float = 0.0  # summed over the users

    def add(self, shares: Floats, posts: Ints) -> None:
        self.sums, self.squares = self.sums + shares.sum(0), self.squares + np.square(shares).sum(0)
        self.users, self.posts = self.users + len(posts), self.posts + int(posts.sum())
        self.reciprocal_posts += float((1 / posts).sum())

    @property
    def mean(self) -> Floats:
        return self.sums / self.users

    def variance(self, pooled: Floats) -> Floats:
        """That of the mean: from the spread among the users, and no less than the posts' sampling error."""
        among_users = (self.squares / self.users - np.square(self.mean)) / max(self.users - 1, 1)
        return np.maximum(among_users, pooled * (1 - pooled) * self.reciprocal_posts / self.users**2)


def parse_period(text: str) -> Span:
    """A year, a month or a day; or SINCE..UNTIL, where either may be left out."""
    if ".." in text:
        return Span.of(*(part.strip() or None for part in text.split("..", 1)))
    if not re.fullmatch(r"\d{4}(-\d\d){0,2}", text):
        raise BadQuestion(
            f"Cannot read the period {text}: write it as 2021, 2021-06 or 2021-01-06..2021-01-20."
        )
    start, unit = parse_time(text), ("year", "month", "day")[text.count("-")]
    return Span(start, float(period_starts(np.array([start]), unit, later=1)[0]))


def compare(
    lookup: Lookup,
    users: Sequence[str],
    sets: Mapping[str, str] | None,
    periods: Sequence[tuple[str, Span]],
) -> Comparison:
    """There is a side for each user or set in each period. With neither users nor sets, it is everyone."""
    if users and sets is not None:
        raise BadQuestion("Compare either some users or labelled sets of users, not both.")
    catalogue = lookup.catalogue()
    who, unknown = _sets(lookup, sets) if sets is not None else (_singles(lookup, users), [])
    sides = list(itertools.product(who, periods))
    if not 2 <= len(sides) <= MOST_SIDES:
        raise BadQuestion(
            f"Compare two users, two periods or two labels, or up to {MOST_SIDES}; this has {len(sides)}."
        )
    themes, matrix = theme_columns(catalogue)
    names = [", ".join(filter(None, (name, period))) for (name, _), (period, _) in sides]
    moments = [_moments(lookup, catalogue, matrix, ids, span) for (_, ids), (_, span) in sides]
    if empty := [name for name, side in zip(names, moments, strict=True) if not side.users]:
        raise BadQuestion(f"There is no post to compare in: {'; '.join(empty)}.")
    named = [
        lookup.labels.between(catalogue, s.since, s.until) if s else catalogue.labels for _, (_, s) in sides
    ]
    means, leads, is_clear = _contrasts(moments)
    ids, topics, theme_contrasts = catalogue.topics.tolist(), [], []
    first_end = min(span.until or np.inf for _, span in periods)
    for side, at in sorted(np.argwhere(leads > _LEAST_LEAD).tolist(), key=lambda cell: -leads[*cell]):
        contrast = (100 * means[:, at]).tolist(), side, 100 * float(leads[side, at]), bool(is_clear[side, at])
        if at < len(ids):
            topic = catalogue.registry[ids[at]]
            is_newborn = topic.born is not None and topic.born >= first_end
            topics.append(
                TopicContrast(*contrast, topic.id, named[side][topic.id], topic.subject, is_newborn)
            )
        else:
            theme_contrasts.append(ThemeContrast(*contrast, themes[at - len(ids)]))
    roots = np.sqrt(means[:, : len(ids)])
    return Comparison(
        [Side(name, side.users, side.posts) for name, side in zip(names, moments, strict=True)],
        float(np.sqrt(max(1 - (roots @ roots.T).min(), 0))),
        sorted(topics, key=lambda topic: not topic.subject),
        theme_contrasts,
        unknown,
    )


def _singles(lookup: Lookup, users: Sequence[str]) -> list[tuple[str, list[str] | None]]:
    tables = [lookup.one(user)[0] for user in users]
    return [(table.names[0], table.users) for table in tables] or [("everyone", None)]


def _sets(lookup: Lookup, sets: Mapping[str, str]) -> tuple[list[tuple[str, list[str] | None]], list[str]]:
    """Each label's ids, and the names that fit nobody."""
    ids: dict[str, dict[str, None]] = defaultdict(dict)
    names, unknown = list(sets), []
    for at in range(0, len(names), _USERS_AT_ONCE):
        some = names[at : at + _USERS_AT_ONCE]
        known, table, _ = lookup.find(some)
        for row, user in zip(known, table.users, strict=True):
            ids[sets[some[row]]][user] = None
        unknown += [some[row] for row in sorted(set(range(len(some))) - set(known))]
    if not ids:
        raise Unknown("None of the labelled users has a profile.")
    return [(label, list(ids[label])) for label in sorted(ids)], unknown


def _tables(lookup: Lookup, catalogue: Catalogue, ids: list[str] | None) -> Iterable[ProfileTable]:
    if ids is None:
        return lookup.walk(catalogue)
    return (
        catalogue.table(*exactly(lookup.store, ids[at : at + _USERS_AT_ONCE]))
        for at in range(0, len(ids), _USERS_AT_ONCE)
    )


def _moments(
    lookup: Lookup, catalogue: Catalogue, themes: Floats, ids: list[str] | None, span: Span
) -> _Moments:
    moments = _Moments(*np.zeros((2, sum(themes.shape))))
    tables = _tables(lookup, catalogue, ids)
    if span:
        tables = (in_period(lookup, part, catalogue, span) for table in tables for part in in_chunks(table))
    for table in tables:
        shares = table.lifetime[table.posts > 0]
        moments.add(np.hstack([shares, shares @ themes]), table.posts[table.posts > 0])
    return moments


def _contrasts(sides: list[_Moments]) -> tuple[Floats, Floats, Mask]:
    """Sides × columns: the mean shares, their leads over all the other sides' users, and Welch's test."""
    means, users = np.array([side.mean for side in sides]), np.array([side.users for side in sides])
    pooled = np.average(means, 0, users**2 / [side.reciprocal_posts for side in sides])
    weights = np.where(np.eye(len(sides)), 1, -users / (users.sum() - users[:, None]))
    variances = np.array([side.variance(pooled) for side in sides]) + _LEAST_LEAD**2
    freedoms = np.array([[max(side.users - 1 or side.posts - 1, 1)] for side in sides])
    leads, variance = weights @ means, weights**2 @ variances
    freedom = variance**2 / (weights**4 @ (variances**2 / freedoms))
    return means, leads, leads > -stdtrit(freedom, _FALSE_ALARMS / means.size) * np.sqrt(variance)
