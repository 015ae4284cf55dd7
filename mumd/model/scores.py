"""What the topics make of a batch of posts."""

from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, Mask

NO_TOPIC = NO_STORY = -1


@dataclass(frozen=True)
class Scores:
    topics: Ints  # posts × few, int32: topic ids, strongest first, then NO_TOPIC
    weights: Floats  # posts × few, float32: 0 beside NO_TOPIC; a scored post's row adds up to 1
    fit: Floats  # posts: how well the strongest topic explains the post, higher is better
    unknown: Ints  # posts: how many of its tokens have no vector
    waits: Mask  # posts: most of its words are unknown, so it should be credited only after a retraining

    @property
    def scored(self) -> Mask:
        """False for a post with no known word."""
        scored: Mask = self.topics[:, 0] != NO_TOPIC
        return scored

    @property
    def credited(self) -> Ints:
        """`topics`, with NO_TOPIC for the posts that wait."""
        return np.where(self.waits[:, None], np.int32(NO_TOPIC), self.topics)
