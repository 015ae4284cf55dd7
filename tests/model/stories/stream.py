"""Synthetic posts, and a stand-in for the loop that feeds them to the tracker."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from mumd.model.clock import Clock
from mumd.model.hashing import keys_of
from mumd.model.scores import Scores
from mumd.model.text.lexicon import Lexicon
from mumd.model.text.tokeniser import tokenise
from mumd.model.trends.tracker import Tracker

START = 1_600_000_000.0
HOUR, DAY = 3600.0, 86400.0
TOPICS = 20
FLOOD = ["flood", "river", "rescue", "levee", "evacuate", "#stormnora"]
STRIKE = ["strike", "union", "wages", "picket", "railway", "#walkout"]
_WORDS = np.array([f"word{number}" for number in range(20_000)])
_FILLERS = ["the", "and of", "@someone is", "RT this", "de la", "2020 :)"]


@dataclass
class Stream:
    texts: np.ndarray
    users: np.ndarray
    times: np.ndarray
    topics: np.ndarray
    fit: np.ndarray
    unknown: np.ndarray

    def __len__(self):
        return len(self.texts)

    def __getitem__(self, rows):
        return Stream(*(column[rows] for column in vars(self).values()))

    def plant(self, words, start, stop, share=0.1, topic=None, user=None):
        """Turns a share of the posts between two rows into posts on one subject, and returns their rows."""
        random = np.random.default_rng(start)
        rows = start + np.flatnonzero(random.random(stop - start) < share)
        for row in rows:
            own = random.choice(words, min(4, len(words)), replace=False)
            self.texts[row] = " ".join([*own, *self.texts[row].split()[-5:]])
        if topic is not None:
            self.topics[rows] = topic
        if user is not None:
            self.users[rows] = user
        return rows


def chatter(posts, gap=60.0, authors=5000, seed=0):
    """Posts about nothing in particular, `gap` seconds apart."""
    random = np.random.default_rng(seed)
    words = _WORDS[(len(_WORDS) * random.random((posts, 8)) ** 2).astype(int)].tolist()
    texts = [" ".join([*some, _FILLERS[row % len(_FILLERS)]]) for row, some in enumerate(words)]
    return Stream(
        np.array(texts, object),
        random.integers(authors, size=posts),
        START + gap * np.arange(posts),
        random.integers(TOPICS, size=posts).astype(np.int32),
        random.normal(0.5, 0.1, posts).astype(np.float32),
        random.binomial(9, 0.05, posts),
    )


class Tracking:
    def __init__(self, parts=None, next_story=0):
        self.lexicon = Lexicon()
        self.tracker = Tracker.load(parts, self.lexicon, next_story) if parts else Tracker(self.lexicon)
        self.clock, self.events, self.stories, self.merges = Clock(None), [], {}, {}

    def read(self, stream):
        authors = keys_of(pl.Series(stream.users).cast(pl.String))
        posts = self.lexicon.read(tokenise(stream.texts.tolist()), authors, stream.times)
        weights, waits = np.ones((len(stream), 1), np.float32), np.zeros(len(stream), np.bool_)
        return posts, Scores(stream.topics[:, None], weights, stream.fit, stream.unknown, waits)

    def batches(self, stream, batch):
        """Each batch's rows, posts, scores and stories, once they are learned."""
        posts, scores = self.read(stream)
        for start in range(0, len(stream), batch):
            rows = slice(start, start + batch)
            some = replace(scores, **{name: column[rows] for name, column in vars(scores).items()})
            stories = self.tracker.learn(posts[rows], some, self.clock.advance(stream.times[rows]))
            self.events += self.tracker.take_events()
            yield rows, posts[rows], some, stories

    def learn(self, stream, batch=1000):
        ids = np.concatenate([stories.ids for *_, stories in self.batches(stream, batch)])
        self.describe()
        return ids

    def describe(self, everything=True):
        changes = self.tracker.take_changes(everything)
        self.stories |= changes.stories
        self.merges |= changes.merges

    def events_of(self, kind):
        return [event for event in self.events if event.kind == kind]


def track(stream, batch=1000):
    tracking = Tracking()
    return tracking, tracking.learn(stream, batch)


def commonest(stories):
    return int(np.bincount(stories[stories >= 0]).argmax())
