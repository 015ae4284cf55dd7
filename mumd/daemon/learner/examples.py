"""Chooses a few example posts for each story, and lets go of them when the story is dropped."""

from collections import Counter

import numpy as np
import polars as pl

from mumd.arrays import Ints, Mask
from mumd.model.hashing import NO_KEY
from mumd.model.model import Model
from mumd.model.scores import NO_STORY
from mumd.query.summaries import read_examples
from mumd.state.redis.client import Store

EXAMPLES_A_STORY = 3
_TIDY_EVERY = 50_000  # posts


class Examples:
    def __init__(self, store: Store) -> None:
        self._stories = {post: story for post, (story, _) in read_examples(store).items()}
        self._counts = Counter(self._stories.values())
        self._untidied = 0

    def choose(self, posts: pl.DataFrame, stories: Ints, scored: Mask) -> Mask:
        self._untidied += len(posts)
        rows = np.flatnonzero((stories != NO_STORY) & scored & (posts["key"].to_numpy() != NO_KEY))
        rows = rows[np.argsort(stories[rows], kind="stable")]
        found, starts, sizes = np.unique(stories[rows], return_index=True, return_counts=True)
        room = np.array([EXAMPLES_A_STORY - self._counts[story] for story in found.tolist()], np.int64)
        rows = rows[np.arange(len(rows)) < np.repeat(starts + room, sizes)]
        chosen = np.zeros(len(posts), np.bool_)
        if len(rows):
            chosen[rows] = True
            self._stories.update(zip(posts["id"].gather(rows), stories[rows].tolist(), strict=True))
            self._counts.update(stories[rows].tolist())
        return chosen

    def stale(self, model: Model) -> list[str]:
        if self._untidied < _TIDY_EVERY:
            return []
        listed = {story.id for story in model.tracker.stories()}
        stale = [post for post, story in self._stories.items() if story not in listed]
        self._stories = {post: story for post, story in self._stories.items() if story in listed}
        self._counts, self._untidied = Counter(self._stories.values()), 0
        return stale
