"""Passes each batch to the stories, the timeline, the trends and the watch for drift."""

import msgspec
import numpy as np

from mumd.arrays import Ints
from mumd.model.parts import Part
from mumd.model.sampling.rate_limit import RateLimit
from mumd.model.scores import Scores
from mumd.model.stories.format_1 import from_format_1
from mumd.model.stories.story_model import StoryModel
from mumd.model.text.lexicon import Lexicon, Posts
from mumd.model.trends.drift import DriftDetector
from mumd.model.trends.pace import Pace
from mumd.model.trends.timeline import Volumes
from mumd.model.trends.trending import Rises
from mumd.model.views import Event, Story, Timeline, Trend

_MOST_TRENDS = 100


class Tracker:
    """Nothing here is random: the same posts give the same result, whatever the seed."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._stories, self._volumes, self._drift = StoryModel(lexicon), Volumes(), DriftDetector()
        self._rate_limit, self._pace, self._topic_rises = RateLimit(), Pace(), Rises()
        self._listed: list[Story] | None = None
        self._events: list[Event] = []

    @property
    def next_story(self) -> int:
        return self._stories.registry.next_id

    def learn(self, posts: Posts, scores: Scores, now: float | None) -> Ints:
        """Each post's story, or NO_STORY."""
        sampled, moments, topics = (
            self._rate_limit.sample(posts),
            self._pace.read(posts.times),
            scores.topics[:, 0],
        )
        outcome, self._listed = self._stories.learn(posts, sampled, topics, moments), None
        self._topic_rises.count(topics, sampled, moments)
        self._volumes.add(moments.times, topics, outcome.ids, outcome.merges)
        if self._volumes.is_full:
            self._volumes.settle(self._stories.registry.remembered())
        signals = (
            topics[sampled],
            scores.fit[sampled],
            scores.unknown[sampled],
            np.diff(posts.bounds)[sampled],
        )
        for event in outcome.events + self._drift.watch(*signals, moments.times[sampled]):
            self._events.append(event if event.time is not None else msgspec.structs.replace(event, time=now))
        return outcome.ids

    def assign(self, posts: Posts) -> Ints:
        """As `learn`, but nothing is learned or counted."""
        return self._stories.assign(posts)

    def stories(self) -> list[Story]:
        if self._listed is None:
            self._listed = self._stories.registry.listed()
        return list(self._listed)

    def timeline(self) -> Timeline:
        self._volumes.settle(self._stories.registry.remembered())
        return self._volumes.view({story.id for story in self.stories()})

    def trending(self, topic_labels: dict[int, str]) -> list[Trend]:
        """Highest rise first. Topics with no label are left out."""
        topics = [
            Trend("topic", topic, topic_labels[topic], *figures)
            for topic, figures in self._topic_rises.rising().items()
            if topic in topic_labels
        ]
        return sorted(topics + self._stories.registry.trends(), key=lambda trend: -trend.rise)[:_MOST_TRENDS]

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def note_swap(self) -> None:
        """What the old embedding made of posts is no yardstick for the new one."""
        self._drift = DriftDetector()

    def save(self) -> dict[str, Part]:
        self._volumes.settle(self._stories.registry.remembered())
        return {
            "stories": self._stories.save(),
            "timeline": self._volumes.save(),
            "drift": self._drift.save(),
            "hearing": self._rate_limit.save(),
            "pace": self._pace.save(),
            "trending": Part(self._topic_rises.save("rises")),
        }

    @staticmethod
    def load(parts: dict[str, Part], lexicon: Lexicon, next_story: int) -> "Tracker":
        """New stories get ids from `next_story` up, even if the parts are older than that."""
        tracker = Tracker(lexicon)
        tracker._stories.restore(from_format_1(parts["stories"]))
        tracker._stories.registry.next_id = max(next_story, tracker.next_story)
        tracker._volumes.restore(parts["timeline"])
        tracker._drift = DriftDetector(parts["drift"])
        tracker._topic_rises.restore("rises", parts["trending"].arrays)
        tracker._rate_limit.restore(parts["hearing"])
        tracker._pace.restore(parts["pace"])
        return tracker
