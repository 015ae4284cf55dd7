"""What the stories make of a batch of posts."""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Mask


@dataclass(frozen=True)
class StoryScores:
    ids: Ints  # NO_STORY for a post that has none
    fit: Floats  # how typical it is of its story; 0 if it has none
    sampled: Mask  # false for a copy, and for a post beyond its author's cap

    @staticmethod
    def of_ids(ids: Ints) -> "StoryScores":
        return StoryScores(ids, np.zeros(len(ids), np.float32), np.ones(len(ids), np.bool_))

    def __getitem__(self, rows: slice | Ints) -> "StoryScores":
        return StoryScores(self.ids[rows], self.fit[rows], self.sampled[rows])
