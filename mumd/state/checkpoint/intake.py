"""Takes a batch's posts into their authors' shards: each is skipped, held to wait, or counted."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from mumd.arrays import Ints, Mask
from mumd.model.hashing import distinct, keys_of
from mumd.state.checkpoint import buffers
from mumd.state.checkpoint.contents import Checkpoint, Tally
from mumd.state.checkpoint.keys import WAITING
from mumd.state.checkpoint.positions import Overlap
from mumd.state.checkpoint.repeats import (
    DELETED,
    FORGOTTEN,
    NEW,
    NO_KNOWN_WORD,
    NO_WORDS,
    REASONS,
    REPEAT,
    OldWindow,
    Verdicts,
    authors_of,
)
from mumd.state.profiles.identity import combined, present
from mumd.state.profiles.notices import Notices, uncount
from mumd.state.profiles.pages import Records, set_topics, taken, weights_of
from mumd.state.profiles.routing import Routing, places_of, rows_of
from mumd.state.profiles.tombstones import anyone_is_erased
from mumd.state.profiles.update import ProfileUpdate
from mumd.state.redis.transaction import Transaction
from mumd.state.stories.commit import drop_examples


class Intake:
    """One attempt at a commit, on the shards that were free. Each sequence has an item for each of those."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        changes: list[Transaction],
        overlaps: Sequence[Overlap | None],
        room: Sequence[int],  # for more posts that wait for a retraining
        window: OldWindow,
    ) -> None:
        if checkpoint.posts is not None and len(changes) < len(changes[0].store.shards):
            users, _, owners = authors_of(checkpoint.posts)
            checkpoint = checkpoint.only(np.flatnonzero(places_of(changes, users)[owners] >= 0))
        self.checkpoint, self._changes, self._room, self._window = checkpoint, changes, room, window
        self._taken = [overlap.rows if overlap else None for overlap in overlaps]
        self.tallies = [Tally() for _ in changes]
        self.counted = [rows_of(()) for _ in changes]  # rows of the checkpoint's posts
        self._records: Records

    def take(self, keeps_sample: bool) -> None:
        """The notices come first, so that a post never has to be taken back within its own commit."""
        batch, posts, changes = self.checkpoint.batch, self.checkpoint.posts, self._changes
        notices = Notices(changes, batch.changes if batch else (), self._taken)
        if len(self._window.keys) and not changes[0].shard.number:
            drop_examples(changes[0], notices.deleted_ids)
        if (screened := self.checkpoint.screened) is not None:
            places = places_of(changes, screened["user"].cast(pl.Binary).to_list())
            self._tally(places, screened["reason"].to_numpy(), ~self._already_taken(places, screened))
        users, firsts, owners = authors_of(posts) if posts is not None else ([], rows_of(()), rows_of(()))
        if users := notices.with_their_users(users):
            authors = ProfileUpdate(
                Routing.writing(changes, users), float(changes[0].meta.fields["half_life"])
            )
            barred = notices.apply(authors, posts, firsts, owners)
            if posts is not None:
                self._take_posts(authors, notices, posts, owners, barred[owners], keeps_sample)
            authors.write()
            uncount(authors)

    def _take_posts(
        self,
        authors: ProfileUpdate,
        notices: Notices,
        posts: pl.DataFrame,
        owners: Ints,
        barred: Mask,
        keeps_sample: bool,
    ) -> None:
        routing, scores, released = authors.routing, self.checkpoint.scores, self.checkpoint.were_waiting
        places, wordless = routing.places[owners], posts["wordless"].to_numpy()
        has_topics = scores.scored if scores else np.zeros(len(posts), np.bool_)
        again = self._already_taken(places, posts)
        barred |= notices.before_reopening(routing, posts, owners, again)
        waits = self._may_wait(posts, places, ~barred & ~wordless)
        was_held = _are_waiting(routing, posts, owners, waits | released)
        # A released post that is no longer held was erased or counted meanwhile.
        is_ours = was_held if released else np.ones(len(posts), np.bool_)

        window = None if released else self._window
        verdicts = Verdicts(authors, owners, posts, is_ours & ~barred & (has_topics | waits), window)
        reasons = verdicts.reasons
        reasons[notices.deleted_anonymously(routing, owners, posts["number"].to_numpy())] = DELETED
        reasons[barred] = FORGOTTEN
        if window and barred.any():
            reasons[np.flatnonzero(barred)[window.holds(posts["id"].filter(barred))]] = REPEAT
        reasons[(reasons == NEW) & was_held & (not released)] = REPEAT
        reasons[(reasons == NEW) & wordless] = NO_WORDS
        usable = is_ours & (reasons == NEW)
        # Before the first model, only a retweet of an erased user cannot wait.
        reasons[usable & ~waits & ~has_topics] = NO_KNOWN_WORD if scores else FORGOTTEN
        waits, counted = usable & waits, usable & ~waits & has_topics

        self._hold(routing, posts, owners, waits, leaving=is_ours & ~waits & released)
        self._tally(places, reasons, is_ours & (~again | waits | counted))
        if scores:
            self._records = set_topics(verdicts.records, scores.topics, scores.weights)
            verdicts.add(counted)
            _use_handles(authors, posts, owners, counted)
            for place, change in enumerate(self._changes):
                self.counted[place] = np.flatnonzero(counted & (places == place))
                self.tallies[place].scored = len(self.counted[place])
                self._hold_for_learning(
                    change, posts, np.flatnonzero(usable & (places == place)), waits, keeps_sample
                )

    def _already_taken(self, places: Ints, posts: pl.DataFrame) -> Mask:
        found = np.zeros(len(posts), np.bool_)
        for place, rows in enumerate(self._taken):
            if rows is not None:
                found |= (places == place) & rows[posts["row"].to_numpy()]
        return found

    def _may_wait(self, posts: pl.DataFrame, places: Ints, usable: Mask) -> Mask:
        scores = self.checkpoint.scores
        waits = usable & scores.waits if scores else usable
        for place, change in enumerate(self._changes if waits.any() else ()):
            rows = np.flatnonzero(waits & (places == place))
            waits[rows] = _may_hold(change, posts, rows)
            if scores and not self.checkpoint.were_waiting:
                waits[rows[max(self._room[place], 0) :]] = False
        return waits

    def _hold(self, routing: Routing, posts: pl.DataFrame, owners: Ints, waits: Mask, leaving: Mask) -> None:
        held, left = np.flatnonzero(waits), np.flatnonzero(leaving)
        if len(held) or len(left):
            waiting = posts[held]
            if self.checkpoint.scores:
                waiting = waiting.with_columns(story=pl.Series(self.checkpoint.story_scores.ids[held]))
            rows, values = np.concatenate([held, left]), buffers.pack(waiting) + [b""] * len(left)
            routing.write(WAITING, owners[rows], values, posts["exact"].to_numpy()[rows].tolist())

    def _hold_for_learning(
        self, change: Transaction, posts: pl.DataFrame, rows: Ints, waits: Mask, keeps_sample: bool
    ) -> None:
        may_hold = partial(_may_hold, change, posts)
        if keeps_sample and not waits[rows].all():
            buffers.hold_sample(change, posts, rows[~waits[rows]], may_hold)
        if self.checkpoint.token.learner is None and len(rows):
            buffers.forward(change, posts, rows, may_hold)

    def _tally(self, places: Ints, reasons: Ints, reported: Mask) -> None:
        cells = (places * len(REASONS) + reasons)[reported & (places >= 0)]
        table = np.bincount(cells, minlength=len(self.tallies) * len(REASONS)).reshape(-1, len(REASONS))
        for tally, counts in zip(self.tallies, table.tolist(), strict=True):
            tally.read += 0 if self.checkpoint.were_waiting else sum(counts)
            tally.skipped += Counter(dict(zip(REASONS[1:], counts[1:], strict=True)))

    def table(self, rows: Ints) -> pl.DataFrame:
        """Counted posts, as sinks get them."""
        assert self.checkpoint.posts is not None
        topics, weights = weights_of(taken(self._records, rows))
        columns: dict[str, Any] = self.checkpoint.posts[["order", "id", "user", "time"]][rows].to_dict()
        for place, suffix in enumerate(("", "_2", "_3")):
            columns |= {f"topic{suffix}": topics[:, place], f"weight{suffix}": weights[:, place]}
        columns["story"] = self.checkpoint.story_scores.ids[rows].astype(np.int64)
        return pl.DataFrame(columns | {"epoch": np.full(len(rows), self.checkpoint.token.epoch)})


def _are_waiting(routing: Routing, posts: pl.DataFrame, owners: Ints, asked: Mask) -> Mask:
    found, rows = np.zeros(len(posts), np.bool_), np.flatnonzero(asked)
    if len(rows):
        found[rows] = list(
            map(bool, routing.read([WAITING], owners[rows], posts["exact"].to_numpy()[rows].tolist())[0])
        )
    return found


def _may_hold(change: Transaction, posts: pl.DataFrame, rows: Ints) -> Mask:
    if len(rows) and anyone_is_erased(change):
        return ~buffers.repeat_the_erased(change, posts[rows])
    return np.ones(len(rows), np.bool_)


def _use_handles(authors: ProfileUpdate, posts: pl.DataFrame, owners: Ints, counted: Mask) -> None:
    """The last use of each handle by each user is enough."""
    if len(rows := np.flatnonzero(counted & present(posts["handle"]))):
        times = np.nan_to_num(posts["time"].to_numpy()).astype(np.int64)
        rows = rows[np.argsort(times[rows], kind="stable")[::-1]]
        rows = rows[distinct(combined(keys_of(posts["handle"])[rows], owners[rows]))[0][::-1]]
        handles = posts["handle"][rows].cast(pl.Binary).to_list()
        authors.use_handles(zip(owners[rows].tolist(), handles, times[rows].tolist(), strict=True))
