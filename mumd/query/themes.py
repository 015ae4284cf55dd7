"""Adds topics up into their themes."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from mumd.arrays import Floats
from mumd.model.themes.codebook import OTHER
from mumd.query.catalogue import Catalogue
from mumd.query.replies import TopicSummary


class ThemeSummary(Struct, frozen=True):
    name: str
    posts: float
    share: float  # percent of all posts
    recent: float  # percent of the latest posts
    topics: list[int]  # largest first


def theme_columns(catalogue: Catalogue) -> tuple[list[str], Floats]:
    """The themes' names with "other" last, and topics × themes: `shares @` it gives shares of themes."""
    themes = catalogue.themes.tolist()
    names = sorted(set(themes), key=lambda name: (name == OTHER, name))
    return names, np.eye(len(names))[list(map(names.index, themes))]


def themes(topics: Iterable[TopicSummary]) -> list[ThemeSummary]:
    """Largest first, and "other" last."""
    members: dict[str, list[TopicSummary]] = {}
    for topic in sorted(topics, key=lambda topic: -topic.posts):
        members.setdefault(topic.theme, []).append(topic)
    summaries = (
        ThemeSummary(
            name,
            sum(topic.posts for topic in each),
            sum(topic.share for topic in each),
            sum(topic.recent for topic in each),
            [topic.id for topic in each],
        )
        for name, each in members.items()
    )
    return sorted(summaries, key=lambda theme: (theme.name == OTHER, -theme.posts))
