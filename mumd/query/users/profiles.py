"""Turns a table of shares into the profiles that readers are given, each share beside a label true of it."""

from typing import TypeVar

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.themes.codebook import OTHER
from mumd.query.catalogue import NO_GROUP, Catalogue, ProfileTable
from mumd.query.labels import PeriodLabels
from mumd.query.replies import Profile, ThemeShare, TopicShare, moment
from mumd.query.themes import theme_columns

_MARGIN_OF_ONE_POST = 98.0  # percentage points: 1.96 standard errors of a share of one half

T = TypeVar("T")


def recent_labels(
    table: ProfileTable, catalogue: Catalogue, periods: PeriodLabels
) -> tuple[list[dict[int, str]], Ints]:
    """Sets of labels, and the set for each user. Recent shares are those of the user's own latest posts.

    Whoever fell silent over a half-life ago gets the labels of the two half-lives around their last post.
    """
    latest, half_life, choices = table.latest, catalogue.half_life, np.zeros(len(table.users), np.int64)
    is_silent = latest < catalogue.clock - half_life
    if not is_silent.any():
        return [catalogue.recent_labels], choices
    ends, inverse = np.unique(np.ceil(latest[is_silent] / half_life) * half_life, return_inverse=True)
    choices[is_silent] = inverse + 1
    earlier = periods.by_period(
        catalogue,
        (ends - 2 * half_life).tolist(),
        ends.tolist(),
        held_topics(table.lifetime[is_silent], catalogue),
    )
    return [catalogue.recent_labels, *earlier], choices


def profiles(
    table: ProfileTable, catalogue: Catalogue, periods: PeriodLabels, labels: dict[int, str] | None = None
) -> list[Profile]:
    """`labels` are those of the period that the table covers, if it does not cover all time."""
    sets, choices = (
        ([labels], np.zeros(len(table.users), int)) if labels else recent_labels(table, catalogue, periods)
    )
    rows, columns = ranked_cells(table.lifetime, ~catalogue.is_subject)
    ids = table.topics[columns].tolist()
    topics = map(
        TopicShare,
        ids,
        map((labels or catalogue.labels).__getitem__, ids),
        (100 * table.lifetime[rows, columns]).tolist(),
        (100 * table.recent[rows, columns]).tolist(),
        [sets[choice][id] for choice, id in zip(choices[rows].tolist(), ids, strict=True)],
        catalogue.is_subject[columns].tolist(),
        catalogue.themes[columns].tolist(),
    )
    return list(
        map(
            Profile,
            table.users,
            table.handles,
            table.posts.tolist(),
            map(moment, table.latest.tolist()),
            [None if group == NO_GROUP else group for group in table.groups.tolist()],
            [None if moved != moved else moved for moved in table.moved.tolist()],
            by_row(list(topics), rows, len(table.users)),
            _themes(table, catalogue),
            np.where(table.posts, _MARGIN_OF_ONE_POST / np.sqrt(np.maximum(table.posts, 1)), 100).tolist(),
        )
    )


def _themes(table: ProfileTable, catalogue: Catalogue) -> list[list[ThemeShare]]:
    names, matrix = theme_columns(catalogue)
    lifetime, recent = 100 * table.lifetime @ matrix, 100 * table.recent @ matrix
    rows, columns = ranked_cells(lifetime, np.array([name == OTHER for name in names], np.bool_))
    shares = (each[rows, columns].tolist() for each in (lifetime, recent))
    return by_row(
        list(map(ThemeShare, map(names.__getitem__, columns.tolist()), *shares)), rows, len(lifetime)
    )


def held_topics(shares: Floats, catalogue: Catalogue) -> list[int]:
    """Labelling only these, and not every topic, makes a thin profile ten times as quick."""
    ids: list[int] = catalogue.topics[shares.any(0)].tolist()
    return ids


def ranked_cells(shares: Floats, is_last: Mask) -> tuple[Ints, Ints]:
    """The rows and columns of the shares above zero: in each row the largest first, but some columns last."""
    rows, columns = np.nonzero(shares)
    order = np.lexsort((-shares[rows, columns], is_last[columns], rows))
    return rows[order], columns[order]


def by_row(items: list[T], rows: Ints, count: int) -> list[list[T]]:
    bounds = np.searchsorted(rows, np.arange(count + 1)).tolist()
    return list(map(items.__getitem__, map(slice, bounds, bounds[1:])))
