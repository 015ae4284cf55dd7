"""The commit. Everything that a batch changes is stored in one transaction, or none of it is."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Floats, Ints, Mask
from mumd.errors import Refused
from mumd.model.hashing import distinct, keys_of
from mumd.model.parts import Publication
from mumd.model.scores import NO_TOPIC, Scores
from mumd.records import OffsetUpdate, Reject
from mumd.state.checkpoint import buffers, dead_letters
from mumd.state.checkpoint.seen import Seen
from mumd.state.models.storage import publish
from mumd.state.profiles.tombstones import are_forgotten, bury
from mumd.state.profiles.update import credit
from mumd.state.redis.client import Store
from mumd.state.redis.transaction import Transaction, transaction


class FencingToken(NamedTuple):
    """What a worker takes the state to be. A commit is refused if it is wrong."""

    uuid: str
    epoch: int
    learner: str | None  # this worker's id, if it believes that it is the learner


@dataclass
class Scoring:
    topics: Ints  # posts × few
    weights: Floats  # posts × few
    stories: Ints
    examples: Mask  # the posts that would serve as examples of their stories


@dataclass
class Checkpoint:
    """`posts` has held.ROW's columns, `key`, `author` and `print`, and `wordless`. All are claimed as new."""

    token: FencingToken
    posts: pl.DataFrame | None = None
    scoring: Scoring | None = None  # None before the first model: the posts wait
    were_waiting: bool = False
    scores: Scores | None = None
    stories: Any = None
    offsets: Sequence[OffsetUpdate] = ()
    rejects: Sequence[Reject] = ()
    skipped: Mapping[str, int] = field(default_factory=dict)
    notices: Mapping[str, int] = field(default_factory=dict)
    deleted_posts: Sequence[str] = ()
    deleted_users: Sequence[str] = ()
    publication: Publication | None = None
    stale_examples: Sequence[str] = ()


@dataclass
class Tally:
    """Where a commit's records went."""

    read: int = 0
    scored: int = 0
    waiting: int = 0
    skipped: Counter[str] = field(default_factory=Counter)


# Told of the posts that a commit credits, just before it is sent; gives a move that joins the commit.
Journal = Callable[[pl.DataFrame, Scoring, Mask], OffsetUpdate]


class CheckpointWriter:
    """One worker's way into the state. After any fault it is thrown away, with all that is in memory."""

    def __init__(self, store: Store, seen: Seen, keeps_sample: bool, journal: Journal | None = None) -> None:
        self._store, self._seen, self._keeps_sample, self._journal = store, seen, keeps_sample, journal

    def commit(self, change: Checkpoint) -> Tally:
        if scores := change.scores:
            stories = getattr(change.stories, "ids", change.stories)
            change.scoring = Scoring(scores.topics, scores.weights, stories, np.zeros(len(stories), np.bool_))
        tally = Tally(skipped=Counter(change.skipped) + Counter(reject.reason for reject in change.rejects))
        tally.read = tally.skipped.total()
        with transaction(self._store) as writes:
            check_token(writes, change.token)
            _move(writes, change.offsets)
            if change.deleted_posts:
                buffers.delete_posts(writes, change.deleted_posts)
            if change.deleted_users:
                bury(writes, [user.encode() for user in change.deleted_users])
            if change.posts is not None and len(change.posts):
                self._take_posts(writes, change, change.posts, tally)
            if change.publication:
                publish(writes, change.publication)
            writes.write_each("HDEL", writes.keys.examples, change.stale_examples)
            dead_letters.keep(writes, change.rejects)
            _count(writes, tally, change.notices)
        return tally

    def _take_posts(self, writes: Transaction, change: Checkpoint, posts: pl.DataFrame, tally: Tally) -> None:
        def skip(reason: str, rows: Mask) -> None:
            tally.skipped[reason] += int(np.count_nonzero(rows & kept))
            kept[rows] = False

        if change.were_waiting:
            kept = buffers.release_waiting(writes, posts)
        else:
            kept, keys = np.ones(len(posts), np.bool_), posts["key"].to_numpy()
            order = writes.meta.count("read") + np.arange(len(posts))
            posts = posts.hstack([pl.Series("order", order)])
            tally.read += len(posts)
            skip("repeat", self._seen.taken_by_others(writes, keys))
            self._seen.log(writes, keys[kept])
        if change.deleted_users or writes.meta.count("forgotten"):
            skip("forgotten", _by_forgotten_users(writes, posts, change.deleted_users))
        if change.deleted_posts:
            deleted = keys_of(pl.Series(change.deleted_posts, dtype=pl.String))
            skip("deleted", np.isin(posts["key"].to_numpy(), deleted))
        skip("no_words", posts["wordless"].to_numpy())
        if change.scoring is None:
            buffers.hold_waiting(writes, posts.filter(kept))
            tally.waiting = int(kept.sum())
            return
        if kept.any():
            self._hold_for_learning(writes, posts, np.flatnonzero(kept), change.token)
        skip("no_known_word", change.scoring.topics[:, 0] == NO_TOPIC)
        tally.scored = int(kept.sum())
        if tally.scored:
            self._credit(writes, posts, change.scoring, kept)

    def _hold_for_learning(
        self, writes: Transaction, posts: pl.DataFrame, rows: Ints, token: FencingToken
    ) -> None:
        if self._keeps_sample:
            buffers.hold_sample(writes, posts, rows)
        if token.learner is None:
            buffers.send_lesson(writes, posts, rows)

    def _credit(self, writes: Transaction, posts: pl.DataFrame, scoring: Scoring, kept: Mask) -> None:
        credit(writes, posts, np.flatnonzero(kept), scoring.topics, scoring.weights)
        if len(rows := np.flatnonzero(scoring.examples & kept)):
            examples = zip(scoring.stories[rows].tolist(), posts["user"].gather(rows), strict=True)
            values = map(msgspec.json.encode, examples)
            writes.write_fields(
                writes.keys.examples, dict(zip(posts["id"].gather(rows), values, strict=True))
            )
        if self._journal:
            _move(writes, [self._journal(posts, scoring, kept)])


def check_token(writes: Transaction, token: FencingToken) -> None:
    if writes.meta.text("uuid") != token.uuid:
        raise Refused("The namespace was emptied or replaced.")
    if writes.meta.count("epoch") != token.epoch:
        raise Refused("There is a newer model.")
    if token.learner and writes.meta.text("learner") != token.learner:
        raise Refused("Another worker has become the learner.")


def _move(writes: Transaction, offsets: Sequence[OffsetUpdate]) -> None:
    keys = list({move.key: None for move in offsets})
    stored = writes.read_fields(writes.keys.positions, keys)
    positions = {
        key: None if value is None else value.decode() for key, value in zip(keys, stored, strict=True)
    }
    reached = {}
    for move in offsets:
        if positions[move.key] != move.before:
            raise Refused(f"The stored position of {move.key} is not the one that this batch starts from.")
        positions[move.key] = reached[move.key] = move.after
    writes.write_fields(writes.keys.positions, reached)


def _by_forgotten_users(writes: Transaction, posts: pl.DataFrame, just_deleted: Sequence[str]) -> Mask:
    firsts, rows = distinct(posts["author"].to_numpy())
    users = posts["user"].gather(firsts)
    forgotten = are_forgotten(writes, users.cast(pl.Binary).to_list()) | users.is_in(just_deleted).to_numpy()
    by_post: Mask = forgotten[rows]
    return by_post


def _count(writes: Transaction, tally: Tally, notices: Mapping[str, int]) -> None:
    writes.add("read", tally.read)
    writes.add("scored", tally.scored)
    for reason, count in tally.skipped.items():
        writes.add(f"skipped:{reason}", count)
    for kind, count in notices.items():
        writes.add(f"notices:{kind}", count)
    if tally.read:
        writes.set("updated", time.time())


def read_positions(store: Store, prefix: str) -> dict[str, str]:
    pairs = (
        pair for page in store.scan(store.keys.positions) for pair in zip(page[::2], page[1::2], strict=True)
    )
    return {key.decode(): value.decode() for key, value in pairs if key.startswith(prefix.encode())}
