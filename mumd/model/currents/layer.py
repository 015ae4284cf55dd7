"""Passes each batch to the stories, the timeline, the trends and the watch for drift."""

import msgspec
import numpy as np

from mumd.arrays import Ints
from mumd.model.currents.drift import Drift
from mumd.model.currents.hearing import Hearing
from mumd.model.currents.pace import Pace
from mumd.model.currents.stories import Stories
from mumd.model.currents.timeline import Volumes
from mumd.model.currents.trending import Rises
from mumd.model.lexicon import Lexicon, Posts
from mumd.model.parts import Part
from mumd.model.scores import Scores
from mumd.model.views import Event, Story, Timeline, Trend

_MOST_TRENDS = 100


class Currents:
    """Nothing here is random: the same posts give the same result, whatever the seed."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._stories, self._volumes, self._drift = Stories(lexicon), Volumes(), Drift()
        self._hearing, self._pace, self._topic_rises = Hearing(), Pace(), Rises()
        self._listed: list[Story] | None = None
        self._events: list[Event] = []

    @property
    def next_story(self) -> int:
        return self._stories.catalogue.next_id

    def learn(self, posts: Posts, scores: Scores, now: float | None) -> Ints:
        """Each post's story, or NO_STORY."""
        heard, moments, topics = self._hearing.hear(posts), self._pace.read(posts.times), scores.topics[:, 0]
        outcome, self._listed = self._stories.learn(posts, heard, topics, moments), None
        self._topic_rises.count(topics, heard, moments)
        self._volumes.add(moments.times, topics, outcome.ids, outcome.merges)
        if self._volumes.is_full:
            self._volumes.settle(self._stories.catalogue.remembered())
        signals = (topics[heard], scores.fit[heard], scores.unknown[heard], np.diff(posts.bounds)[heard])
        for event in outcome.events + self._drift.watch(*signals, moments.times[heard]):
            self._events.append(event if event.time is not None else msgspec.structs.replace(event, time=now))
        return outcome.ids

    def assign(self, posts: Posts) -> Ints:
        """As `learn`, but nothing is learned or counted."""
        return self._stories.assign(posts)

    def stories(self) -> list[Story]:
        if self._listed is None:
            self._listed = self._stories.catalogue.listed()
        return list(self._listed)

    def timeline(self) -> Timeline:
        self._volumes.settle(self._stories.catalogue.remembered())
        return self._volumes.view({story.id for story in self.stories()})

    def trending(self, topic_labels: dict[int, str]) -> list[Trend]:
        """Highest rise first. Topics with no label are left out."""
        topics = [
            Trend("topic", topic, topic_labels[topic], *figures)
            for topic, figures in self._topic_rises.rising().items()
            if topic in topic_labels
        ]
        return sorted(topics + self._stories.catalogue.trends(), key=lambda trend: -trend.rise)[:_MOST_TRENDS]

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def note_swap(self) -> None:
        """What the old embedding made of posts is no yardstick for the new one."""
        self._drift = Drift()

    def save(self) -> dict[str, Part]:
        self._volumes.settle(self._stories.catalogue.remembered())
        return {
            "stories": self._stories.save(),
            "timeline": self._volumes.save(),
            "drift": self._drift.save(),
            "hearing": self._hearing.save(),
            "pace": self._pace.save(),
            "trending": Part(self._topic_rises.save("rises")),
        }

    @staticmethod
    def load(parts: dict[str, Part], lexicon: Lexicon, next_story: int) -> "Currents":
        """New stories get ids from `next_story` up, even if the parts are older than that."""
        currents = Currents(lexicon)
        currents._stories.restore(parts["stories"])
        currents._stories.catalogue.next_id = max(next_story, currents.next_story)
        currents._volumes.restore(parts["timeline"])
        currents._drift = Drift(parts["drift"])
        currents._topic_rises.restore("rises", parts["trending"].arrays)
        currents._hearing.restore(parts["hearing"])
        currents._pace.restore(parts["pace"])
        return currents
