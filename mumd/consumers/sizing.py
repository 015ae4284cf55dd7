"""Sizes each batch by the authors of the one before."""

from mumd.consumers.source import Batch

MOST_AUTHORS = 5000  # a commit holds Redis for 1 to 3 µs for each, and readers wait meanwhile
_GROWTH = 1.15  # slow, since a young model should not wait a whole large batch for its retraining


class BatchSize:
    def __init__(self, most_posts: int) -> None:
        self._most_posts, self.posts = most_posts, min(most_posts, MOST_AUTHORS)

    def follow(self, batch: Batch) -> None:
        if self._most_posts > MOST_AUTHORS and len(batch.posts):
            fitting = MOST_AUTHORS * len(batch.posts) // batch.posts["user"].n_unique()
            self.posts = min(fitting, int(_GROWTH * self.posts), self._most_posts)
