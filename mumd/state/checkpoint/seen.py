"""The window of post ids already counted.

Redis holds their keys as a log, a chunk for each commit. Each worker mirrors the log in memory, where
a look-up costs nanoseconds, and reads the other workers' chunks inside its own commit.
"""

import threading

import numpy as np

from mumd.arrays import Keys, Mask
from mumd.errors import Refused
from mumd.model.hashing import NO_KEY, KeyTable, first_arrivals
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction

WINDOW = 5_000_000
_KEYS_A_READ = 500_000
_TRIM_STEP = 8  # chunks looked at in one commit; more than the one that it adds


def _keys_in(chunks: list[bytes]) -> Keys:
    return np.frombuffer(b"".join(chunks), "<u8")


class Seen:
    def __init__(self, window: int = WINDOW) -> None:
        self._window = window
        self._newer, self._older = KeyTable(), KeyTable()
        self._chunks = 0  # how many of the chunks ever logged are mirrored
        self._taken = np.empty(0, np.uint64)  # claimed here, but committed first by another worker
        self._lock = threading.Lock()

    def load(self, store: Store) -> None:
        """Mirror the log in short reads, while other workers add to it and trim it."""
        while True:
            meta = Meta.read(store)
            first = meta.count("seen_trimmed")
            logged = first + store.one("LLEN", store.keys.seen)
            self._chunks = max(self._chunks, first)
            if self._chunks >= logged:
                return
            step = max(1, _KEYS_A_READ * (logged - first) // max(meta.count("seen_keys"), 1))
            start = self._chunks - first
            trimmed, chunks = store.ask(
                ("MULTI",),
                ("HGET", store.keys.meta, "seen_trimmed"),
                ("LRANGE", store.keys.seen, start, start + step - 1),
                ("EXEC",),
            )[-1]
            shift = int(trimmed or 0) - first
            if shift and self._chunks > first:
                continue  # the list moved under us, past chunks that we still need
            self._add(_keys_in(chunks))
            self._chunks += shift + len(chunks)
            if len(chunks) < step:
                return

    def claim(self, keys: Keys) -> Mask:
        """Which posts are new. They are no longer new afterwards."""
        new = self._add(keys)
        new[keys == NO_KEY] = True
        return new

    def _add(self, keys: Keys) -> Mask:
        with self._lock:
            if len(self._newer) >= self._window:
                self._newer, self._older = KeyTable(), self._newer
            known = len(self._newer)
            new = np.zeros(len(keys), np.bool_)
            new[first_arrivals(self._newer.add(keys), known)] = True
            new &= self._older.find(keys) < 0
            return new

    def taken_by_others(self, change: Transaction, claimed: Keys) -> Mask:
        """Which of these claimed posts another worker has committed in the meantime."""
        first = change.meta.count("seen_trimmed")
        # Not a counter: after a power cut, some servers replay the start of a commit that they had dropped.
        logged = first + change.read("LLEN", change.keys.seen)
        if not first <= self._chunks <= logged:
            raise Refused("The log of post ids has moved beyond this worker.")
        if self._chunks < logged:
            theirs = _keys_in(change.read("LRANGE", change.keys.seen, self._chunks - first, -1))
            self._taken = np.concatenate([self._taken, theirs[~self._add(theirs)]])[-self._window :]
            self._chunks = logged
        if not len(self._taken):
            return np.zeros(len(claimed), np.bool_)
        taken = np.isin(claimed, self._taken)
        self._taken = self._taken[~np.isin(self._taken, claimed)]
        return taken

    def log(self, change: Transaction, keys: Keys) -> None:
        keys = keys[keys != NO_KEY]
        if not len(keys):
            return
        change.write("RPUSH", change.keys.seen, keys.astype("<u8").tobytes())
        self._chunks += 1
        spare = change.add("seen_keys", len(keys)) - self._window
        # Trimming only once a twentieth is spare keeps the extra read out of most commits.
        if spare > self._window // 20:
            sizes = [len(chunk) // 8 for chunk in change.read("LRANGE", change.keys.seen, 0, _TRIM_STEP - 1)]
            count = int(np.searchsorted(np.cumsum(sizes), spare, side="right"))
            change.write("LTRIM", change.keys.seen, count, -1)
            change.add("seen_trimmed", count)
            change.add("seen_keys", -sum(sizes[:count]))
