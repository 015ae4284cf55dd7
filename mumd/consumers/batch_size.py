"""Sizes each batch by the authors of the one before."""

from mumd.consumers.source import Batch

# A commit holds Redis for 1 or 2 µs an author, but for ten times that while Redis rewrites its log.
MOST_AUTHORS = 2000
_GROWTH = 1.15  # slow, since a young model should not wait a whole large batch for its retraining


class BatchSize:
    def __init__(self, most_posts: int) -> None:
        self._most_posts, self.posts = most_posts, min(most_posts, MOST_AUTHORS)

    def follow(self, batch: Batch) -> None:
        if self._most_posts > MOST_AUTHORS and len(batch.posts):
            fitting = MOST_AUTHORS * len(batch.posts) // batch.posts["user"].n_unique()
            self.posts = min(fitting, int(_GROWTH * self.posts), self._most_posts)
