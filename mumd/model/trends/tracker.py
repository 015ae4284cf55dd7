"""Passes each batch to the stories and to the drift detector."""

import numpy as np

from mumd.arrays import Floats
from mumd.model.parts import Part
from mumd.model.sampling.rate_limit import RateLimit
from mumd.model.scores import Scores
from mumd.model.stories.format_1 import from_format_1
from mumd.model.stories.scores import StoryScores
from mumd.model.stories.story_model import StoryModel
from mumd.model.stories.views import StoryChanges
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.trends.drift import DriftDetector
from mumd.model.views import Event


class Tracker:
    """Nothing here is random: the same posts give the same result, whatever the seed."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._stories, self._drift, self._rate_limit = StoryModel(lexicon), DriftDetector(), RateLimit()
        self._events: list[Event] = []

    @property
    def next_story(self) -> int:
        return self._stories.registry.next_id

    def learn(self, posts: Posts, scores: Scores, gaps: Floats) -> StoryScores:
        """`gaps` is what the clock made of the posts' dates."""
        sampled, topics = self._rate_limit.sample(posts), scores.credited[:, 0]
        stories, events = self._stories.learn(posts, sampled, topics, gaps)
        words = (scores.unknown[sampled], np.diff(posts.bounds)[sampled])
        self._events += events + self._drift.watch(
            topics[sampled], scores.fit[sampled], *words, posts.times[sampled]
        )
        return stories

    def assign(self, posts: Posts) -> StoryScores:
        """As `learn`, but no story changes."""
        return self._stories.assign(posts, self._rate_limit.sample(posts))

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def take_changes(self, everything: bool) -> StoryChanges:
        return self._stories.registry.take_changes(everything)

    def note_swap(self) -> None:
        """Fits under the old embedding cannot be compared with those under the new one."""
        self._drift = DriftDetector()

    def save(self) -> dict[str, Part]:
        return {
            "stories": self._stories.save(),
            "drift": self._drift.save(),
            "sampling": self._rate_limit.save(),
        }

    @staticmethod
    def load(parts: dict[str, Part], lexicon: Lexicon, next_story: int) -> "Tracker":
        """New stories get ids from `next_story` up, even if the parts are older than that."""
        tracker = Tracker(lexicon)
        tracker._stories.restore(
            from_format_1(parts) if "ended" in parts["stories"].facts else parts["stories"]
        )
        tracker._stories.registry.next_id = max(next_story, tracker.next_story)
        tracker._drift = DriftDetector(parts["drift"])
        if "sampling" in parts:
            tracker._rate_limit.restore(parts["sampling"])
        return tracker
