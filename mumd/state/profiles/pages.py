"""Each user's post records, sorted by the posts' numbers and cut into pages: a B-tree of two levels.

The last page is in the user's head, behind a header. Ids mostly rise with time, so a new post mostly belongs
there, and nothing else is read. The directory lists the lowest number that each earlier page may hold. Its
latest entries wait in the head, so that adding a page does not mean rewriting it.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mumd.arrays import Floats, Ints, Keys, Mask, bounds_of, spans
from mumd.errors import MumdError
from mumd.state.profiles.keys import DIRECTORIES, HEADS, PAGES
from mumd.state.profiles.routing import Routing, rows_of

Records = NDArray[Any]

RECORD = np.dtype(
    [
        ("number", "<u8"),  # see identity.py
        ("time", "<u4"),  # seconds since 1970; below DATED, more bits of the text's hash
        ("weights", "u1", 2),  # of the second and third topics, in WEIGHT_STEPS; the first has the rest
        ("topics", "<u2", 3),
        ("check", "<u2"),  # of the text's hash
    ]
)
# Two marks are filed as records too, and told apart by a weight that no post has.
DELETED_MARK, EDIT_MARK = 255, 254
EDIT = np.dtype({"names": ["first"], "formats": ["<u8"], "offsets": [14], "itemsize": RECORD.itemsize})
WEIGHT_STEPS = 250
TOPIC_LIMIT = 0xFFFF  # also stands for no topic
DATED = 1 << 24

HEADER = np.dtype(
    [
        ("unlisted", "u1"),  # how many entries of the directory follow the header
        ("floor", "<u8"),  # the lowest number that belongs in the head; 0 if there is no other page
        ("named", "<u4"),  # the latest time under the present handle
        ("oldest", "<u4"),  # the earliest time among the records; 0 if none has a date
        ("dropped_from", "<u4"),  # the times of the records that --history-days has dropped
        ("dropped_to", "<u4"),
        ("upgraded", "<u4"),  # format 1 counted posts up to this time, and kept no records
    ]
)
PAGE = 92  # records; they just fill one of the allocator's sizes, 2 KiB

_SIZE = RECORD.itemsize
_PLAIN = np.dtype((np.void, _SIZE))  # NumPy copies these several times faster than fields
_NO_HEADER = bytes(HEADER.itemsize)
_MOST_UNLISTED = 32


def taken(records: Records, indices: Ints | Mask) -> Records:
    chosen: Records = records.view(_PLAIN)[indices].view(RECORD)
    return chosen


def is_post(records: Records) -> Mask:
    mask: Mask = records["weights"][:, 0] < EDIT_MARK
    return mask


def times_of(records: Records) -> Floats:
    """In seconds; NaN for a post without a date."""
    return np.where(records["time"] >= DATED, records["time"], np.nan)


def set_topics(records: Records, topics: Ints, weights: Floats) -> Records:
    """Both are posts × 3. A topic whose weight rounds to nothing is left out."""
    if topics.max() >= TOPIC_LIMIT:
        raise MumdError(f"This state has used up its {TOPIC_LIMIT:,} topic ids: start another --namespace.")
    records["topics"], records["weights"] = topics, np.rint(weights[:, 1:] * WEIGHT_STEPS)
    records["topics"][:, 1:][records["weights"] == 0] = TOPIC_LIMIT
    return records


def weights_of(records: Records) -> tuple[Ints, Floats]:
    """The posts' topics, with -1 for none, and their weights: both posts × 3."""
    topics, steps = records["topics"].astype(np.int32), np.empty((len(records), 3))
    topics[topics == TOPIC_LIMIT] = -1
    steps[:, 1:] = records["weights"]
    steps[:, 0] = WEIGHT_STEPS - steps[:, 1] - steps[:, 2]
    return topics, steps / WEIGHT_STEPS


class Pages:
    """The pages that have been read. Page i is the head of user i, and the others follow the heads."""

    def __init__(self, routing: Routing, heads: Sequence[bytes | None]) -> None:
        self._routing, size = routing, HEADER.itemsize
        self.headers = np.frombuffer(
            bytearray(b"".join([h[:size] if h else _NO_HEADER for h in heads])), HEADER
        )
        self.records, self.sizes = _unpacked([head[size + 8 * head[0] :] if head else b"" for head in heads])
        paged = np.flatnonzero(self.headers["unlisted"]).tolist()
        self._unlisted = {row: head[size : size + 8 * head[0]] for row in paged if (head := heads[row])}
        self.owners = routing.everyone  # of each page
        self.changed = np.zeros(len(heads), np.bool_)  # of each page
        self._loaded: dict[tuple[int, int], int] = {}  # the page, by its owner and lowest number
        self._directories: dict[int, Keys] = {}

    @property
    def rows(self) -> Ints:
        """The owner of each record."""
        return self.owners.repeat(self.sizes)

    def locate(self, rows: Ints, numbers: Keys) -> Ints:
        """The page in which each of these users' numbers belongs. It is read if need be."""
        pages, earlier = rows.astype(np.int64), np.flatnonzero(numbers < self.headers["floor"][rows])
        if len(earlier):
            earlier = earlier[np.argsort(rows[earlier], kind="stable")]
            users, starts = np.unique(rows[earlier], return_index=True)
            pairs = zip(self._directories_of(users), np.split(numbers[earlier], starts[1:]), strict=True)
            lows = np.concatenate([lows[lows.searchsorted(own, "right") - 1] for lows, own in pairs])
            pages[earlier] = self._load(rows[earlier], lows)
        return pages

    def load_all(self, rows: Ints) -> None:
        if len(paged := rows[self.headers["floor"][rows] > 0]):
            directories = self._directories_of(paged)
            self._load(paged.repeat(list(map(len, directories))), np.concatenate(directories))

    def all_of(self, rows: Ints) -> Ints:
        """The indices of all these users' records."""
        self.load_all(rows)
        pages = np.flatnonzero(np.isin(self.owners, rows))
        return spans(bounds_of(self.sizes)[pages], self.sizes[pages])

    def is_current(self) -> bool:
        """Outside a transaction, a page may split while it is being read."""
        read, self._directories = self._directories, {}
        return all(map(np.array_equal, read.values(), self._directories_of(rows_of(read))))

    def _directories_of(self, rows: Ints) -> list[Keys]:
        missing = rows_of(row for row in rows.tolist() if row not in self._directories)
        for row, value in zip(missing.tolist(), self._routing.read([DIRECTORIES], missing)[0], strict=True):
            lows = np.frombuffer(value or bytes(8), "<u8")
            later = np.frombuffer(self._unlisted.get(row, b""), "<u8")
            lows = np.concatenate([lows, later[later > lows[-1]]])
            self._directories[row] = lows[: max(1, int(lows.searchsorted(self.headers["floor"][row])))]
        return [self._directories[row] for row in rows.tolist()]

    def _load(self, rows: Ints, lows: Keys) -> list[int]:
        wanted = list(zip(rows.tolist(), lows.tolist(), strict=True))
        if new := [page for page in dict.fromkeys(wanted) if page not in self._loaded]:
            owners = rows_of(row for row, _ in new)
            values = self._routing.read([PAGES], owners, [self._field(*page) for page in new])[0]
            records, sizes = _unpacked([value or b"" for value in values])
            self._loaded.update(zip(new, range(len(self.sizes), len(self.sizes) + len(new)), strict=True))
            self.records = np.concatenate([self.records.view(_PLAIN), records.view(_PLAIN)]).view(RECORD)
            self.sizes, self.owners = np.append(self.sizes, sizes), np.append(self.owners, owners)
            self.changed = np.append(self.changed, np.zeros(len(new), np.bool_))
        return [self._loaded[page] for page in wanted]

    def _field(self, row: int, low: int) -> bytes:
        return self._routing.users[row] + low.to_bytes(8, "little")

    def insert(self, pages: Ints, places: Ints, records: Records) -> None:
        """The records are sorted by page and number. Each goes before the record that is at its place now."""
        self.records = np.insert(self.records.view(_PLAIN), places, records.view(_PLAIN)).view(RECORD)
        self.sizes += np.bincount(pages, minlength=len(self.sizes))
        self.changed[pages] = self.changed[self.owners[pages]] = True
        self.note_times(self.owners[pages], records["time"])

    def note_times(self, rows: Ints, times: Ints) -> None:
        oldest = self.headers["oldest"] - np.uint32(1)  # so that 0, for none, wraps round to the greatest
        np.minimum.at(oldest, rows, np.where(times >= DATED, times, np.uint32(0)) - np.uint32(1))
        self.headers["oldest"] = oldest + np.uint32(1)

    def remove(self, indices: Ints) -> None:
        pages, kept = (
            bounds_of(self.sizes).searchsorted(indices, "right") - 1,
            np.ones(len(self.records), bool),
        )
        kept[indices] = False
        self.records = taken(self.records, kept)
        self.sizes -= np.bincount(pages, minlength=len(self.sizes))
        self.changed[pages] = self.changed[self.owners[pages]] = True

    def clear(self, rows: Ints) -> None:
        """Remove all that these users have. Records may be inserted afterwards."""
        self.remove(self.all_of(rows))
        self.headers[rows], self.changed[rows] = 0, True
        self._routing.write(DIRECTORIES, rows, [b""] * len(rows))
        for row in rows.tolist():
            self._directories[row], self._unlisted[row] = np.zeros(1, "<u8"), b""

    def write(self) -> None:
        """Queue what has changed. A page that has grown too long is split, and an empty one dropped."""
        data, ends = self.records.view(_PLAIN).tobytes(), (bounds_of(self.sizes) * _SIZE).tolist()
        written: dict[tuple[int, int], bytes] = {}
        rearranged: dict[int, dict[int, bytes]] = {}  # by user, the pages that came or went
        for (row, low), page in self._loaded.items():
            if self.changed[page]:
                own = data[ends[page] : ends[page + 1]]
                pieces = _split(own, low, _cuts(len(own) // _SIZE, from_the_end=not low))
                written |= {(row, start): piece for start, piece in pieces.items()}
                if self.headers["floor"][row] and (len(pieces) > 1 or not own):
                    rearranged.setdefault(row, {}).update(pieces)
        rows = np.flatnonzero(self.changed[: len(self.headers)])
        lasts, sealed = {row: data[ends[row] : ends[row + 1]] for row in rows.tolist()}, {}
        for row in rows[self.sizes[rows] > PAGE].tolist():
            cuts = range(PAGE, len(lasts[row]) // _SIZE, PAGE)
            pieces = _split(lasts[row], int(self.headers["floor"][row]), cuts)
            sealed[row], lasts[row] = pieces.popitem()
            written |= {(row, start): piece for start, piece in pieces.items()}
            lows = b"".join(low.to_bytes(8, "little") for low in pieces if low)
            if len(unlisted := self._unlisted.get(row, b"") + lows) > 8 * _MOST_UNLISTED or row in rearranged:
                rearranged.setdefault(row, {}).update(pieces)
            else:
                self._unlisted[row] = unlisted
        self._write_directories(rearranged)
        self.headers["floor"][list(sealed)] = np.array(list(sealed.values()), np.uint64)
        fields = [self._field(*page) for page in written]
        self._routing.write(PAGES, rows_of(row for row, _ in written), list(written.values()), fields)
        for row in lasts.keys() & self._unlisted.keys():
            self.headers["unlisted"][row], lasts[row] = (
                len(self._unlisted[row]) // 8,
                self._unlisted[row] + lasts[row],
            )
        headers = self.headers.view((np.void, HEADER.itemsize))[rows].tolist()
        heads = [head if head != _NO_HEADER else b"" for head in map(bytes.__add__, headers, lasts.values())]
        self._routing.write(HEADS, rows, heads)

    def _write_directories(self, rearranged: dict[int, dict[int, bytes]]) -> None:
        directories = {}
        for (row, pages), lows in zip(
            rearranged.items(), self._directories_of(rows_of(rearranged)), strict=True
        ):
            kept = {*lows.tolist(), *pages} - {low for low, page in pages.items() if low and not page}
            directories[row], self._unlisted[row] = np.array(sorted(kept), "<u8").tobytes(), b""
        self._routing.write_some(DIRECTORIES, directories)


def _unpacked(values: list[bytes]) -> tuple[Records, Ints]:
    sizes = np.fromiter(map(len, values), np.int64, len(values)) // _SIZE
    return np.frombuffer(b"".join(values), RECORD), sizes


def _cuts(size: int, from_the_end: bool) -> list[int]:
    """The first page grows at its start, as in an archive that is newest first, so it leaves full ones."""
    count = -(-size // PAGE)
    return [size - PAGE * (count - n) if from_the_end else size * n // count for n in range(1, count)]


def _split(page: bytes, low: int, cuts: Sequence[int]) -> dict[int, bytes]:
    """The pieces, by their lowest numbers. Records with equal numbers stay together."""
    lows = {0: low}
    for cut in cuts:
        at = cut * _SIZE
        while at and page[at - _SIZE : at - _SIZE + 8] == page[at : at + 8]:
            at -= _SIZE
        lows.setdefault(at, int.from_bytes(page[at : at + 8], "little"))
    return {lows[start]: page[start:end] for start, end in pairwise([*lows, len(page)])}
