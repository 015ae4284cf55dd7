"""The packed form of a profile: 16-byte cells, so that a whole batch decodes as one array.

A header, then an entry for each topic that the user has touched, then the handle padded with zeros.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats, Ints, bounds_of, spans

CELL = 16
_DECIMALS = 8  # weights have fewer, so rounding to these makes lifetime sums exact in any order
_HEADER = np.dtype([("posts", "<u4"), ("entries", "<u4"), ("latest", "<f8")])
_ENTRY = np.dtype([("topic", "<u4"), ("recent", "<f4"), ("lifetime", "<f8")])
_NOBODY = np.array((0, 0, np.nan), _HEADER).tobytes()


def pad(handle: bytes) -> bytes:
    return handle + bytes(-len(handle) % CELL)


def unpad(tail: bytes) -> bytes:
    return tail.rstrip(b"\0")


@dataclass(frozen=True)
class Sums:
    """Some users' summed responsibilities. The entries of all the users lie end to end."""

    posts: Ints
    latest: Floats  # the time against which `recent` has decayed; NaN if no post had a date
    tails: list[bytes]  # padded handles
    lengths: Ints  # entries for each user
    topics: Ints
    lifetime: Floats
    recent: Floats

    @property
    def rows(self) -> Ints:
        """The user of each entry."""
        return np.repeat(np.arange(len(self.posts), dtype=np.int32), self.lengths)

    @property
    def handles(self) -> list[str | None]:
        return [unpad(tail).decode() if tail else None for tail in self.tails]

    @classmethod
    def unpack(cls, values: Sequence[bytes | None]) -> "Sums":
        """A missing value is a user with no posts."""
        packed = [value or _NOBODY for value in values]
        joined = b"".join(packed)
        bounds = bounds_of(np.fromiter(map(len, packed), np.int64, len(packed)) // CELL)
        cells = np.frombuffer(joined, np.complex128)  # plain 16-byte items gather faster than records
        headers = cells[bounds[:-1]].view(_HEADER)
        lengths = headers["entries"].astype(np.int64)
        entries = cells[spans(bounds[:-1] + 1, lengths)].view(_ENTRY)
        tail_starts = bounds[:-1] + 1 + lengths
        tails = [b""] * len(packed)
        if (tail_starts < bounds[1:]).any():
            tails = _cut(joined, tail_starts, bounds[1:])
        posts, topics = headers["posts"].astype(np.int64), entries["topic"].astype(np.int32)
        return cls(posts, headers["latest"], tails, lengths, topics, entries["lifetime"], entries["recent"])

    def without(self, rows: Ints) -> "Sums":
        """These users are left with no posts."""
        if not len(rows):
            return self
        kept = np.ones(len(self.posts), np.bool_)
        kept[rows] = False
        latest, own = np.where(kept, self.latest, np.nan), kept.repeat(self.lengths)
        entries = self.topics[own], self.lifetime[own], self.recent[own]
        return Sums(self.posts * kept, latest, self.tails, self.lengths * kept, *entries)

    def with_posts(
        self, rows: Ints, times: Floats, topics: Ints, weights: Floats, sign: int, half_life: float
    ) -> "Sums":
        """Add posts, or subtract them. `rows` gives each one's user; `topics` and `weights` are posts × few.

        Recent sums decay from the user's latest post, so the order of the posts does not matter.
        """
        from scipy import sparse  # readers never need it, and it is slow to load

        latest = self.latest.copy()
        np.fmax.at(latest, rows, times)
        faded, fresh = (
            np.nan_to_num(np.exp2(age / half_life)) for age in (self.latest - latest, times - latest[rows])
        )
        held = np.flatnonzero(weights > 0)
        post, weight, old_rows = held // weights.shape[1], sign * weights.ravel()[held], self.rows
        # One complex matrix adds both sums at once, and keeps an entry whose recent sum is zero.
        values = np.empty(len(old_rows) + len(held), np.complex128)
        values.real = np.concatenate([self.lifetime, weight])
        values.imag = np.concatenate([self.recent * faded[old_rows], weight * fresh[post]])
        columns = np.concatenate([self.topics, topics.ravel()[held]])
        shape = (len(latest), int(columns.max(initial=0)) + 1)
        total = sparse.coo_array((values, (np.concatenate([old_rows, rows[post]]), columns)), shape).tocsr()
        total.data.real = total.data.real.round(_DECIMALS)
        if sign < 0:
            total.data.imag = total.data.imag.clip(0) * (total.data.real > 0)
            total.eliminate_zeros()
        posts = self.posts + sign * np.bincount(rows, minlength=len(latest))
        return Sums(
            posts, latest, self.tails, np.diff(total.indptr), total.indices, total.data.real, total.data.imag
        )

    def pack(self, tails: Sequence[bytes] | None = None) -> list[bytes]:
        tails = self.tails if tails is None else tails
        bounds = bounds_of(self.lengths + 1)
        cells = np.empty(bounds[-1], _ENTRY)
        at = spans(bounds[:-1] + 1, self.lengths)
        cells["topic"][at], cells["recent"][at], cells["lifetime"][at] = (
            self.topics,
            self.recent,
            self.lifetime,
        )
        headers, at = cells.view(_HEADER), bounds[:-1]
        headers["posts"][at], headers["entries"][at], headers["latest"][at] = (
            self.posts,
            self.lengths,
            self.latest,
        )
        values = _cut(cells.tobytes(), bounds[:-1], bounds[1:])
        return list(map(bytes.__add__, values, tails)) if any(tails) else values


def _cut(joined: bytes, starts: Ints, ends: Ints) -> list[bytes]:
    return [joined[a:b] for a, b in zip((starts * CELL).tolist(), (ends * CELL).tolist(), strict=True)]
