"""The commit: one transaction on each shard, which stores all that a batch changes there or none of it."""

import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Ints
from mumd.errors import Refused
from mumd.model.parts import Publication
from mumd.records import Batch
from mumd.state.checkpoint import dead_letters, positions
from mumd.state.checkpoint.buffers import MOST_WAITING
from mumd.state.checkpoint.contents import Checkpoint, FencingToken, Tally
from mumd.state.checkpoint.intake import Intake
from mumd.state.checkpoint.keys import POSITIONS, WAITING
from mumd.state.checkpoint.outbox import Outbox, Sink
from mumd.state.checkpoint.positions import Overlap, PositionLog, Step
from mumd.state.checkpoint.recovery import KnownTombstones, reconcile_model
from mumd.state.checkpoint.repeats import NEW, OldWindow, Screen
from mumd.state.models.storage import publish
from mumd.state.redis.client import Store, field_reads
from mumd.state.redis.keys import TOPICS
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction, read_each, transact
from mumd.state.stories.commit import ActivityWriter

__all__ = ["Checkpoint", "CheckpointWriter", "FencingToken", "Tally", "check_token"]


class _Stored(NamedTuple):
    tally: Tally
    sequence: int
    queued: tuple[pl.DataFrame, list[bytes]] | None  # for the sinks


class CheckpointWriter:
    """One worker's way into the state. After any fault it is thrown away, with all that is in memory."""

    def __init__(
        self, store: Store, tombstones: KnownTombstones, keeps_sample: bool, sinks: Sequence[Sink] = ()
    ) -> None:
        self._store, self._tombstones, self._keeps_sample = store, tombstones, keeps_sample
        metas = Meta.read_all(store)
        self.uuid, self._read = metas[0].text("uuid"), sum(meta.count("read") for meta in metas)
        self._sequences = [meta.count("sequence") for meta in metas]
        tombstones.reconcile(store)
        reconcile_model(store)
        self._activity = ActivityWriter()
        self._window, self._outbox = OldWindow.read(store), Outbox(store, sinks)
        self.positions, self._screen = (
            PositionLog(store),
            Screen(store, self._window, is_empty=not self._read),
        )

    def begin(self, token: FencingToken, batch: Batch, posts: pl.DataFrame | None) -> tuple[Checkpoint, Ints]:
        """A checkpoint for a batch, and the rows of its identified posts that are to be scored."""
        checkpoint, reasons = Checkpoint(token, batch=batch), self._screen.reasons(batch, posts)
        rows, fresh = np.arange(len(reasons)), np.flatnonzero(reasons == NEW)
        if posts is not None:
            posts = posts.hstack([pl.Series("row", rows), pl.Series("order", self._read + rows)])
            self._read += len(rows)
            if len(fresh) < len(rows):
                checkpoint.screened = (
                    posts[["user", "row"]].hstack([pl.Series("reason", reasons)]).filter(reasons != NEW)
                )
                posts = posts[fresh] if len(fresh) else None
            checkpoint.posts = posts
        return checkpoint, fresh

    def commit(self, checkpoint: Checkpoint) -> Tally:
        steps = self.positions.plan(checkpoint.batch) if checkpoint.batch else []
        stored = transact(self._store, partial(self._write, checkpoint, steps))
        self.positions.note(steps)
        self._sequences = [shard.sequence for shard in stored.values()]
        self._outbox.send({number: shard.queued for number, shard in stored.items() if shard.queued})
        return sum((shard.tally for shard in stored.values()), Tally())

    def _write(self, checkpoint: Checkpoint, steps: list[Step], changes: list[Transaction]) -> list[_Stored]:
        overlaps, room = self._advance(checkpoint, steps, changes)
        intake = Intake(checkpoint, changes, overlaps, room, self._window)
        intake.take(self._keeps_sample)
        if (own := intake.checkpoint).posts is not None and own.scores:
            self._activity.add_all(changes, intake.counted, own.posts, own.scores, own.story_scores)
        stored = []
        for change, overlap, tally, rows in zip(
            changes, overlaps, intake.tallies, intake.counted, strict=True
        ):
            if checkpoint.publication:
                (_copy_registry if change.shard.number else publish)(change, checkpoint.publication)
            if checkpoint.batch and not change.shard.number and not (overlap and overlap.is_whole):
                tally += _keep_the_rest(change, checkpoint.batch)
            queued = None
            if self._outbox.sinks:
                self._outbox.acknowledge(change)
                queued = (
                    (table := intake.table(rows), self._outbox.queue(change, table)) if len(rows) else None
                )
            _count(change, tally)
            stored.append(_Stored(tally, change.meta.count("sequence") + bool(steps or tally.scored), queued))
        return stored

    def _advance(
        self, checkpoint: Checkpoint, steps: list[Step], changes: list[Transaction]
    ) -> tuple[list[Overlap | None], list[int]]:
        """Refuse the commit if a shard is not as this worker believes, and move its positions."""
        keys, overlaps, room = [step.key for step in steps], [], []
        used = int(checkpoint.scores.topics.max(initial=-1)) + 1 if checkpoint.scores else 0
        published = len(checkpoint.publication.register) if checkpoint.publication else 0
        reads = {
            change: [
                ("HLEN", change.keys[TOPICS]),
                ("HLEN", change.keys[WAITING]),
                *field_reads(change.keys[POSITIONS], keys),
            ]
            for change in changes
        }
        for change, (topics, waiting, *pages) in read_each(reads).items():
            check_token(change, checkpoint.token)
            self._check_sequence(change.shard.number, change.meta.count("sequence"))
            if used > max(topics, published):
                raise Refused("A shard's copy of the topics is behind.")
            overlaps.append(positions.advance(change, steps, [value for page in pages for value in page]))
            room.append(MOST_WAITING // len(self._sequences) - waiting)
        return overlaps, room

    def _check_sequence(self, shard: int, sequence: int) -> None:
        if sequence < self._sequences[shard]:
            raise Refused("Redis has lost its latest writes.")

    def tend(self) -> None:
        """Notice lost writes, even while nothing is being written, and see to the outbox."""
        replies = self._store.ask_all(lambda keys: [("HMGET", keys.meta, "uuid", "sequence")])
        if len(replies) != len(self._sequences) or any(uuid != self.uuid.encode() for [(uuid, _)] in replies):
            raise Refused("The namespace was emptied or replaced.")
        for number, [(_, sequence)] in enumerate(replies):
            self._check_sequence(number, int(sequence))
            self._sequences[number] = int(sequence)
        self.positions.check()
        self._tombstones.check(self._store)
        self._outbox.tend()


def check_token(change: Transaction, token: FencingToken) -> None:
    if change.meta.text("uuid") != token.uuid:
        raise Refused("The namespace was emptied or replaced.")
    # A restored model raises only the home shard's epoch.
    if (epoch := change.meta.count("epoch")) > token.epoch or (
        epoch < token.epoch and not change.shard.number
    ):
        raise Refused("There is a newer model.")
    if token.learner and change.meta.text("learner") != token.learner:
        raise Refused("Another worker has become the learner.")


def _copy_registry(change: Transaction, publication: Publication) -> None:
    """Every shard knows the ids that are in use, so that the loss of one frees none."""
    change.write_fields(
        change.keys[TOPICS], {topic.id: msgspec.json.encode(topic) for topic in publication.register}
    )
    change.add("epoch", publication.new_epoch)
    change.add("next_story", max(publication.next_story - change.meta.count("next_story"), 0))


def _keep_the_rest(change: Transaction, batch: Batch) -> Tally:
    """The records that are not posts have no author, so they go to the home shard."""
    dead_letters.keep(change, batch.rejects)
    for kind, count in batch.notices.items():
        change.add(f"notices:{kind}", count)
    skipped = batch.skipped + Counter(reject.reason for reject in batch.rejects)
    return Tally(read=skipped.total(), skipped=skipped)


def _count(change: Transaction, tally: Tally) -> None:
    change.add("read", tally.read)
    change.add("scored", tally.scored)
    for reason, count in tally.skipped.items():
        change.add(f"skipped:{reason}", count)
    if tally.read:
        change.set("updated", time.time())
