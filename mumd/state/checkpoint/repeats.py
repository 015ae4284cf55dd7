"""Tells which posts have been counted before."""

import time
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from mumd.arrays import Ints, Keys, Mask
from mumd.model.hashing import KeyTable, distinct, first_arrivals, keys_of
from mumd.records import AccountChange, Batch
from mumd.state.checkpoint.keys import SEEN
from mumd.state.profiles import identity
from mumd.state.profiles.identity import present
from mumd.state.profiles.pages import DATED, taken
from mumd.state.profiles.routing import Routing
from mumd.state.profiles.update import ProfileUpdate
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta

# What becomes of a post that is not counted. The first three are identity.judge's verdicts.
REASONS = ("", "repeat", "deleted", "too_old", "forgotten", "no_words", "no_known_word")
NEW, REPEAT, DELETED, TOO_OLD, FORGOTTEN, NO_WORDS, NO_KNOWN_WORD = range(len(REASONS))

_CHUNKS = 20  # of the old window in one read; each has a batch's ids
_PROBES = 32  # posts of a batch that are looked up, to see whether the rest need be
_IN_FLIGHT = 4  # batches that may have been scored and not yet stored


@dataclass(frozen=True)
class OldWindow:
    """Format 1 kept no records, only the hashes of its latest post ids."""

    keys: Keys  # sorted
    has_all_ids: bool
    has_all_posts: bool

    @classmethod
    def read(cls, store: Store) -> Self:
        name, meta = store.keys[SEEN], Meta.read(store)
        starts = range(0, store.one("LLEN", name), _CHUNKS)
        chunks = (chunk for at in starts for chunk in store.one("LRANGE", name, at, at + _CHUNKS - 1))
        keys, has_all_ids = np.sort(np.frombuffer(b"".join(chunks), "<u8")), not meta.count("seen_trimmed")
        return cls(keys, has_all_ids, has_all_ids and not meta.count("unseen"))

    def holds(self, ids: pl.Series) -> Mask:
        if not len(self.keys):
            return np.zeros(len(ids), np.bool_)
        keys = keys_of(ids)
        found: Mask = self.keys.take(self.keys.searchsorted(keys), mode="clip") == keys
        return found


class Verdicts:
    """What some users' records say of their posts. `owners` gives each post's user."""

    def __init__(
        self, authors: ProfileUpdate, owners: Ints, posts: pl.DataFrame, kept: Mask, window: OldWindow | None
    ) -> None:
        pages, self.records = authors.pages, identity.records_of(posts)
        numbers, native = posts["number"].to_numpy(), posts["native"].to_numpy()
        located = pages.locate(owners, numbers)
        self._authors, self._order = authors, np.lexsort((numbers, located))
        self._located, order = located[self._order], self._order
        self.reasons = np.empty(len(posts), np.int8)
        self.reasons[order], self._places = identity.judge(
            pages, self._located, taken(self.records, order), native[order], kept[order]
        )
        times, headers = self.records["time"], pages.headers
        if window and headers["upgraded"].any():
            until = headers["upgraded"][owners]
            rows = np.flatnonzero(
                (self.reasons == NEW) & (until > 0) & (native | (times < DATED) | (times <= until))
            )
            ids = posts["id"][rows]
            is_sure = np.where(present(ids), window.has_all_ids, window.has_all_posts)
            is_doubtful = ~is_sure & (times[rows] >= DATED) & (times[rows] <= until[rows])
            self.reasons[rows] = np.where(window.holds(ids), REPEAT, np.where(is_doubtful, TOO_OLD, NEW))
        if headers["dropped_to"].any():
            is_dropped = (headers["dropped_from"][owners] <= times) & (times <= headers["dropped_to"][owners])
            self.reasons[(self.reasons == NEW) & is_dropped & (times >= DATED)] = TOO_OLD

    def add(self, counted: Mask) -> None:
        """Count these posts, once their records have been given topics."""
        chosen = counted[self._order]
        if chosen.any():
            self._authors.add(
                self._located[chosen], self._places[chosen], taken(self.records, self._order[chosen])
            )


def authors_of(posts: pl.DataFrame) -> tuple[list[bytes], Ints, Ints]:
    """The distinct users, the first post of each, and each post's user."""
    firsts, owners = distinct(posts["author"].to_numpy())
    return posts["user"][firsts].cast(pl.Binary).to_list(), firsts, owners


class Screen:
    """Spares the model from learning a post twice. It may miss a few repeats; the commit misses none."""

    def __init__(self, store: Store, window: OldWindow, is_empty: bool) -> None:
        self._store, self._window = store, window
        self._newest = 0.0 if is_empty else time.time()  # no post that was counted is later
        self._newer, self._older, self._batches = KeyTable(), KeyTable(), 0

    def reasons(self, batch: Batch, posts: pl.DataFrame | None) -> Ints:
        """NEW for each post that the commit must judge."""
        self._batches += 1
        if self._batches % _IN_FLIGHT == 0:
            self._newer, self._older = KeyTable(), self._newer
        # An account that is deleted and comes back may be given its old posts again.
        if noticed := [change.user for change in batch.changes if isinstance(change, AccountChange)]:
            self._newer.add(keys_of(pl.Series(noticed)))
        if posts is None:
            return np.zeros(0, np.int8)
        exact, authors, times = (posts[name].to_numpy() for name in ("exact", "author", "time"))
        known, reasons = len(self._newer), np.full(len(posts), REPEAT, np.int8)
        reasons[first_arrivals(self._newer.add(exact), known)] = NEW
        reasons[self._older.find(exact) >= 0] = REPEAT
        suspects = np.flatnonzero((reasons == NEW) & ~(times > self._newest))
        self._newest = float(np.fmax.reduce(times, initial=self._newest))
        if len(suspects) and self._stored(posts[suspects[:: -(-len(suspects) // _PROBES)]]).any():
            reasons[suspects] = self._stored(posts[suspects])
        if reasons.any():
            exempt = (self._newer.find(authors) >= 0) | (self._older.find(authors) >= 0)
            reasons[exempt | present(posts["edits"])] = NEW
        return reasons

    def _stored(self, posts: pl.DataFrame) -> Ints:
        users, _, owners = authors_of(posts)
        authors = ProfileUpdate(Routing.reading(self._store, users), half_life=np.inf)
        return Verdicts(authors, owners, posts, np.zeros(len(posts), np.bool_), self._window).reasons
