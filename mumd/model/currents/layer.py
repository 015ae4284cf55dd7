"""Passes each batch to the stories, the timeline, the trends and the watch for drift."""

import msgspec
import numpy as np

from mumd.arrays import Ints, Mask
from mumd.model.currents.drift import Drift
from mumd.model.currents.pace import Moments, Pace
from mumd.model.currents.repeats import TURNS, count_repeats, halve, repeats_table
from mumd.model.currents.stories import Stories
from mumd.model.currents.tables import pack, unpack
from mumd.model.currents.timeline import Volumes
from mumd.model.currents.trending import Rises
from mumd.model.lexicon import Lexicon, Posts
from mumd.model.parts import Part
from mumd.model.scores import Scores
from mumd.model.views import Event, Story, Timeline, Trend

_MOST_TRENDS = 100
_TURN_POSTS = 2500  # after so many posts, an author's count of turns in a topic is halved
_TOPIC_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Currents:
    """Nothing here is random: the same posts give the same result, whatever the seed."""

    def __init__(self, lexicon: Lexicon, seed: int = 0) -> None:
        self._stories, self._volumes, self._drift = Stories(lexicon), Volumes(), Drift()
        self._pace, self._topic_rises = Pace(), Rises()
        self._texts, self._turns, self._posts = repeats_table(), repeats_table(), 0
        self._events: list[Event] = []

    @property
    def next_story(self) -> int:
        return self._stories.catalogue.next_id

    def learn(self, posts: Posts, scores: Scores, now: float | None) -> Ints:
        """Each post's story, or NO_STORY."""
        moments, topics = self._pace.read(posts.times), scores.topics[:, 0]
        fresh = count_repeats(self._texts, posts.prints) == 0
        outcome = self._stories.learn(posts, fresh, topics, moments)
        self._volumes.add(moments.times, topics, outcome.ids, outcome.merges)
        if self._volumes.is_full:
            self._volumes.settle(self._stories.catalogue.remembered())
        heard = self._count_topics(posts, fresh, topics, moments)
        columns = (topics, scores.fit, scores.unknown, np.diff(posts.bounds), moments.times)
        for event in outcome.events + self._drift.watch(*(column[heard] for column in columns)):
            self._events.append(event if event.time is not None else msgspec.structs.replace(event, time=now))
        return outcome.ids

    def assign(self, posts: Posts, scores: Scores) -> Ints:
        """As `learn`, but nothing is learned or counted."""
        return self._stories.assign(posts)

    def stories(self) -> list[Story]:
        return self._stories.catalogue.listed()

    def timeline(self) -> Timeline:
        self._volumes.settle(self._stories.catalogue.remembered())
        return self._volumes.view({story.id for story in self.stories()})

    def trending(self, topic_labels: dict[int, str]) -> list[Trend]:
        """Highest rise first. Topics with no label are left out."""
        topics = [
            Trend("topic", topic, topic_labels[topic], posts, expected, rise)
            for topic, posts, expected, rise in self._topic_rises.rising()
            if topic in topic_labels
        ]
        return sorted(topics + self._stories.catalogue.trends(), key=lambda trend: -trend.rise)[:_MOST_TRENDS]

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def note_swap(self) -> None:
        """What the old embedding made of posts is no yardstick for the new one."""
        self._drift = Drift()

    def _count_topics(self, posts: Posts, fresh: Mask, topics: Ints, moments: Moments) -> Mask:
        """Returns which posts were heard: neither a copy, nor one too many from its author."""
        pairs = posts.authors + topics.astype(np.uint64) * _TOPIC_MIXER
        heard, start = np.empty(len(posts), np.bool_), 0
        while start < len(posts):
            rows = slice(start, min(len(posts), start + _TURN_POSTS - self._posts % _TURN_POSTS))
            heard[rows] = fresh[rows] & (count_repeats(self._turns, pairs[rows]) < TURNS)
            self._topic_rises.count(topics[rows], heard[rows], moments[rows])
            start, self._posts = rows.stop, self._posts + rows.stop - start
            if not self._posts % _TURN_POSTS:
                halve(self._turns)
        return heard

    def save(self) -> dict[str, Part]:
        self._volumes.settle(self._stories.catalogue.remembered())
        arrays = pack("texts", self._texts) | pack("turns", self._turns) | self._topic_rises.save("rises")
        return {
            "stories": self._stories.save(),
            "timeline": self._volumes.save(),
            "drift": self._drift.save(),
            "trending": Part(arrays | {"dates": self._pace.latest.copy()}, {"posts": self._posts}),
        }

    @staticmethod
    def load(parts: dict[str, Part], lexicon: Lexicon, seed: int, next_story: int) -> "Currents":
        """New stories get ids from `next_story` up, even if the parts are older than that."""
        currents, arrays = Currents(lexicon, seed), parts["trending"].arrays
        currents._stories.restore(parts["stories"])
        currents._stories.catalogue.next_id = max(next_story, currents.next_story)
        currents._volumes.restore(parts["timeline"])
        currents._drift.restore(parts["drift"])
        currents._topic_rises.restore("rises", arrays)
        unpack("texts", currents._texts, arrays)
        unpack("turns", currents._turns, arrays)
        currents._pace.latest, currents._posts = arrays["dates"], parts["trending"].facts["posts"]
        return currents
