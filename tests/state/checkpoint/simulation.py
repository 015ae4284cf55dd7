"""A worker with no model, a random stream for it, and a plain reference that says what it must store."""

import random
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from mumd.model.parts import Publication
from mumd.model.scores import Scores
from mumd.model.views import Topic
from mumd.records import (
    OPTIONAL_SCHEMA,
    POST_SCHEMA,
    AccountChange,
    Batch,
    Deletion,
    HandleChange,
    OffsetUpdate,
)
from mumd.state.checkpoint.recovery import KnownTombstones, fence
from mumd.state.checkpoint.writer import CheckpointWriter, FencingToken
from mumd.state.models.views import read_registry
from mumd.state.profiles import lookup
from mumd.state.profiles.codec import Sums
from mumd.state.profiles.identity import identified
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import transaction

START, HALF_LIFE = 1_600_000_000, 30 * 86_400
SCHEMA = {**POST_SCHEMA, **OPTIONAL_SCHEMA, "time": pl.Float64}


class Post(NamedTuple):
    id: str | None
    user: str
    handle: str | None = None
    time: float = np.nan
    text: str = "a b c"  # its first three words are its subjects
    native: bool = True
    occurrence: int | None = None
    edits: str | None = None
    original: str | None = None

    @property
    def weights(self):
        second = 2 + zlib.crc32(self.text.encode()) % 80
        return [(250 - second - second // 2) / 250, second / 250, second // 2 / 250]


class Worker:
    """It gives each new subject the next topic id, as the learner does."""

    def __init__(self, store, tombstones=None, sinks=(), keeps_sample=False):
        self.writer = CheckpointWriter(store, tombstones or KnownTombstones(), keeps_sample, sinks)
        with transaction(store) as change:
            change.set("learner", "simulated")
        fence(store, "simulated")
        self.token = FencingToken(self.writer.uuid, Meta.read(store).count("epoch"), "simulated")
        self.topics = sorted(read_registry(store).topics, key=lambda topic: topic.id)
        self.position = self.writer.positions.read("stream").get("stream")

    def take(self, events):
        """Commit the events that follow the position."""
        posts, changes = [], []
        for event in events:
            if isinstance(event, Post):
                posts.append(event)
            else:
                changes.append(event._replace(row=len(posts)) if isinstance(event, AccountChange) else event)
        frame = pl.DataFrame(posts, SCHEMA, orient="row")
        step = OffsetUpdate("stream", self.position, str(int(self.position or 0) + len(events)))
        batch = Batch(frame, [step], changes=changes, notices=Counter(notice=len(changes)))
        frame = identified(frame).with_columns(print="exact", wordless=False) if posts else None
        checkpoint, fresh = self.writer.begin(self.token, batch, frame)
        if posts := [posts[row] for row in fresh]:
            known = len(self.topics)
            topics = np.array(
                [[self._id_of(word) for word in post.text.split()[:3]] for post in posts], np.int32
            )
            weights, zeros = np.array([post.weights for post in posts], np.float32), np.zeros(len(posts))
            checkpoint.scores, checkpoint.stories = (
                Scores(topics, weights, zeros, zeros, zeros > 0),
                np.full(len(posts), -1),
            )
            checkpoint.publication = Publication(register=self.topics if len(self.topics) > known else [])
        tally = self.writer.commit(checkpoint)
        self.position = step.after
        return tally

    def _id_of(self, subject):
        for topic in self.topics:
            if topic.label == subject:
                return topic.id
        self.topics.append(Topic(len(self.topics), subject, []))
        return len(self.topics) - 1


@dataclass
class Reference:
    posts: dict = field(default_factory=lambda: defaultdict(list))  # by user
    deleted: set = field(default_factory=set)  # of user (or None) and id
    firsts: dict = field(default_factory=dict)  # the first id, by user and a later one
    statuses: dict = field(default_factory=lambda: defaultdict(set))
    closed: set = field(default_factory=set)
    forgotten: set = field(default_factory=set)
    read: int = 0

    def take(self, event):
        self.read += isinstance(event, Post)
        if isinstance(event, AccountChange) and event.status == "deleted":
            self.closed.discard(event.user) if event.lifted else self.closed.add(event.user)
            if not event.lifted:
                self.erase(event.user)
        elif event.user in self.closed | self.forgotten or isinstance(event, HandleChange):
            pass
        elif isinstance(event, AccountChange):
            (self.statuses[event.user].discard if event.lifted else self.statuses[event.user].add)(
                event.status
            )
        elif isinstance(event, Deletion):
            self.deleted.add((event.user, event.post))
        else:
            self.firsts |= {(event.user, later): event.id for later in (event.edits or "").split()}
            if not any(is_same(event, post) for post in self.posts[event.user]):
                self.posts[event.user].append(event)

    def erase(self, user):
        self.posts.pop(user, None)
        self.statuses.pop(user, None)
        self.deleted = {pair for pair in self.deleted if pair[0] != user}
        self.firsts = {pair: first for pair, first in self.firsts.items() if pair[0] != user}

    def forget(self, user):
        self.forgotten.add(user)
        self.erase(user)

    def visible(self):
        """Each user's posts."""
        gone = self.deleted | {
            (user, first)
            for (user, later), first in self.firsts.items()
            if {(user, later), (None, later)} & self.deleted
        }
        left = {
            user: [post for post in posts if not {(user, post.id), (None, post.id)} & gone]
            for user, posts in self.posts.items()
        }
        return {user: posts for user, posts in left.items() if posts and not self.statuses[user]}

    def assert_matches(self, store):
        labels = {topic.id: topic.label for topic in read_registry(store).topics}
        users, values = next(lookup.pages(store), ([], []))
        sums, history, expected = Sums.unpack(values), lookup.history(store, users), self.visible()
        assert dict(zip(users, sums.posts.tolist(), strict=True)) == {
            u: len(posts) for u, posts in expected.items()
        }
        for row, user in enumerate(users):
            times = [post.time for post in expected[user]]
            latest, lifetime, recent = np.fmax.reduce(times), Counter(), Counter()
            for post in expected[user]:
                for subject, weight in zip(post.text.split(), post.weights, strict=False):
                    lifetime[subject] += weight
                    recent[subject] += weight * np.nan_to_num(2 ** ((post.time - latest) / HALF_LIFE))
            own = sums.rows == row
            subjects = [labels[topic] for topic in sums.topics[own]]
            assert dict(zip(subjects, sums.lifetime[own], strict=True)) == pytest.approx(lifetime, abs=1e-9)
            assert dict(zip(subjects, sums.recent[own], strict=True)) == pytest.approx(recent, abs=1e-4)
            np.testing.assert_array_equal(sums.latest[row], latest)
            np.testing.assert_array_equal(np.sort(history.times[history.rows == row]), np.sort(times))
        totals = lookup.totals(store)
        assert totals.read == totals.scored + totals.skipped.total()


def is_same(one, other):
    if one.id is None or other.id is None:
        return (one.id, str(one.time), one.text, one.occurrence) == (
            other.id,
            str(other.time),
            other.text,
            other.occurrence,
        )
    return one.id == other.id and (one.native or one.time == other.time or one.text == other.text)


def random_events(seed, count, users=8, closures=True):
    """Posts in no order, with repeats, edits, id collisions and notices. A few users write most of them."""
    dice, events, serial = random.Random(seed), [], iter(range(10**6))
    posts, deleted = [], set()

    def text():
        subjects = dice.sample(range(4 + len(events) // 10), 3)
        return " ".join(f"s{subject}" for subject in subjects) + f" {next(serial)}"

    while len(events) < count:
        user, kind = str(100 + int(users * dice.random() ** 2)), dice.random()
        time = dice.choice([np.nan, *[START + 1 + 2 * dice.randrange(10**7)] * 5])
        post, id = (
            dice.choice(posts) if posts else None,
            str(dice.randrange(10**18) if kind < 0.3 else 10**18 + next(serial)),
        )
        if kind < 0.55 or not post:
            post = Post(dice.choice([id, id, id, None]), user, f"h{user}", time, text(), kind < 0.45)
            event = post if post.id else post._replace(native=False, occurrence=0)
        elif (post.user, post.id) in deleted and closures:
            continue  # whether a deletion outlasts the erasure of its account is left open
        elif kind < 0.7:
            event = post
        elif kind < 0.8 and post.native:
            event = post._replace(time=time, text=text(), edits=id)
        elif kind < 0.8:
            event = (
                post._replace(time=time, text=text())
                if post.id
                else post._replace(occurrence=post.occurrence + 1)
            )
        elif kind < 0.92 and post.id:
            event = Deletion(
                dice.choice([post.id, post.edits or post.id]), None if kind < 0.82 else post.user
            )
            deleted.add((post.user, post.id))
        elif kind < 0.97:
            status = dice.choice(["suspended", "protected", "deleted"][: 2 + closures])
            event = AccountChange(user, status, lifted=dice.random() < 0.75)
        else:
            event = HandleChange(user, f"new{next(serial)}", START + len(events))
        posts += [event] if isinstance(event, Post) else []
        overtakes = isinstance(event, Deletion) and not closures and kind > 0.88
        events.insert(dice.randrange(len(events)) if overtakes else len(events), event)
    return events
