"""What a commit is given, and what it reports."""

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from typing import NamedTuple

import polars as pl

from mumd.arrays import Ints
from mumd.model.parts import Publication
from mumd.model.scores import Scores
from mumd.model.stories.scores import StoryScores
from mumd.records import Batch


class FencingToken(NamedTuple):
    """What a worker takes the state to be. A commit is refused if it is wrong."""

    uuid: str
    epoch: int
    learner: str | None  # this worker's id, if it believes that it is the learner


@dataclass
class Checkpoint:
    """All that one commit stores."""

    token: FencingToken
    # With the columns of `identity.identified`, `print`, `wordless`, `order`, and `row` in the batch.
    posts: pl.DataFrame | None = None
    were_waiting: bool = False
    scores: Scores | None = None  # None before the first model: the posts wait
    stories: StoryScores | Ints | None = None
    batch: Batch | None = None
    screened: pl.DataFrame | None = None  # the batch's other posts: `user`, `row` and `reason`
    publication: Publication | None = None

    def only(self, rows: Ints) -> "Checkpoint":
        posts = None if self.posts is None or not len(rows) else self.posts[rows]
        if not self.scores:
            return replace(self, posts=posts)
        scores = Scores(*(getattr(self.scores, column.name)[rows] for column in fields(Scores)))
        return replace(self, posts=posts, scores=scores, stories=self.story_scores[rows])

    @property
    def story_scores(self) -> StoryScores:
        """Posts that have waited have only their ids."""
        assert self.stories is not None
        return self.stories if isinstance(self.stories, StoryScores) else StoryScores.of_ids(self.stories)


@dataclass
class Tally:
    """Where a commit's records went."""

    read: int = 0
    scored: int = 0
    skipped: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.read + other.read, self.scored + other.scored, self.skipped + other.skipped)
