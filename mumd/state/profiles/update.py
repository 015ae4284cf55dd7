"""Changes some users' profiles, records and names in memory, then queues all that has changed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from mumd.arrays import Ints, Keys, Mask, spans
from mumd.state.profiles import names
from mumd.state.profiles.codec import Sums, pad, unpad
from mumd.state.profiles.identity import find
from mumd.state.profiles.keys import ACCOUNTS, FORMER_HANDLES, HEADS, HIDDEN, PROFILES
from mumd.state.profiles.keys import REGULARS as REGULAR_USERS
from mumd.state.profiles.pages import (
    DATED,
    DELETED_MARK,
    EDIT,
    EDIT_MARK,
    RECORD,
    Pages,
    Records,
    is_post,
    taken,
    times_of,
    weights_of,
)
from mumd.state.profiles.routing import Routing, rows_of, write_in_steps
from mumd.state.profiles.tombstones import AccountStatus, hashed

REGULAR_POSTS = 5  # with fewer, a profile says too little to shape the groups
REGULARS = 20_000
ANY_STATUS = "any"

_decode_statuses = msgspec.json.Decoder(dict[str, AccountStatus]).decode


class ProfileUpdate:
    """The users of one commit, by row. Their sums are a cache of their records, and change with them."""

    def __init__(self, routing: Routing, half_life: float) -> None:
        self.routing, self._half_life = routing, half_life
        profiles, heads = routing.read([PROFILES, HEADS], routing.everyone)
        self._was_hidden = np.zeros(len(profiles), np.bool_)
        self._statuses: dict[int, dict[str, AccountStatus]] = defaultdict(dict)
        if routing.has(ACCOUNTS):
            for row, (hidden, statuses) in enumerate(
                zip(*routing.read([HIDDEN, ACCOUNTS], routing.everyone), strict=True)
            ):
                if statuses:
                    profiles[row], self._statuses[row] = profiles[row] or hidden, _decode_statuses(statuses)
                    self._was_hidden[row] = self._is_hidden(row)
        self._before = self.sums = Sums.unpack(profiles)
        self.pages = Pages(routing, heads)
        has_head = np.fromiter(map(bool, heads), np.bool_, len(heads))
        if len(upgraded := np.flatnonzero((self.sums.posts > 0) & ~has_head)):
            latest = np.ceil(np.nan_to_num(self.sums.latest[upgraded], nan=1))
            self.pages.headers["upgraded"][upgraded] = self.pages.headers["named"][upgraded] = latest
        self.uncounted: list[tuple[Ints, Records]] = []  # the posts taken out, and their authors
        self._noticed: set[int] = set()  # those whose statuses have changed
        self._handles: list[tuple[int, bytes, int]] = []
        self._erased = np.zeros(len(profiles), np.bool_)
        self._expired = np.zeros(len(profiles), np.bool_)

    def add(self, located: Ints, places: Ints, records: Records) -> None:
        """Count posts that `identity.judge` has just found new."""
        self.pages.insert(located, places, records)
        self._sum(self.pages.owners[located], records, 1)

    def _sum(self, rows: Ints, records: Records, sign: int) -> None:
        self.sums = self.sums.with_posts(rows, times_of(records), *weights_of(records), sign, self._half_life)

    def _found(self, rows: Ints, numbers: Keys) -> tuple[Ints, Ints]:
        """The stored records with these numbers, and which of the numbers each has."""
        starts, counts = find(self.pages, self.pages.locate(rows, numbers), numbers)
        return spans(starts, counts), np.arange(len(rows)).repeat(counts)

    def _mark(self, rows: Ints, marks: Records) -> None:
        located = self.pages.locate(rows, marks["number"])
        order = np.lexsort((marks["number"], located))
        located, marks = located[order], taken(marks, order)
        self.pages.insert(located, find(self.pages, located, marks["number"])[0], marks)

    def note_edits(self, rows: Ints, firsts: Keys, laters: Keys, times: Ints) -> Mask:
        """File the ids of posts' later versions. Returns which of them have already been deleted."""
        indices, which = self._found(rows, laters)
        deleted, new = np.zeros(len(rows), np.bool_), np.zeros(len(rows), np.bool_)
        deleted[which[self.pages.records["weights"][indices, 0] == DELETED_MARK]] = True
        new[_first_pairs(rows, laters)] = True
        new[which[~is_post(taken(self.pages.records, indices))]] = False
        marks = _marks(EDIT_MARK, laters, times)
        marks.view(EDIT)["first"] = firsts
        self._mark(rows[new], taken(marks, new))
        return deleted

    def delete(self, rows: Ints, numbers: Keys, now: Ints) -> tuple[Ints, Keys, Ints]:
        """Take posts out by any of their ids, and leave marks that stop them from being counted again.

        Returns the authors and numbers that are now deleted, and the author of each post that was counted.
        """
        indices, which = self._found(rows, numbers)
        edits = self.pages.records["weights"][indices, 0] == EDIT_MARK
        rows = np.concatenate([rows, rows[which[edits]]])
        numbers = np.concatenate([numbers, self.pages.records.view(EDIT)["first"][indices[edits]]])
        once = _first_pairs(rows, numbers)
        rows, numbers, now = rows[once], numbers[once], np.concatenate([now, now[which[edits]]])[once]
        indices, which = self._found(rows, numbers)
        found, marks = taken(self.pages.records, indices), _marks(DELETED_MARK, numbers, now)
        marks["time"][which] = found["time"]
        self.pages.remove(indices)
        self._mark(rows, marks)
        owners, posts = rows[which[is_post(found)]], taken(found, is_post(found))
        if len(posts):
            self.uncounted.append((owners, posts))
            self._sum(owners, posts, -1)
            self._sum_afresh(np.unique(owners[times_of(posts) == self.sums.latest[owners]]))
        return rows, numbers, owners

    def _posts_of(self, rows: Ints) -> tuple[Ints, Records]:
        indices = self.pages.all_of(rows)
        indices = indices[is_post(taken(self.pages.records, indices))]
        return self.pages.rows[indices], taken(self.pages.records, indices)

    def _sum_afresh(self, rows: Ints) -> None:
        """Recent sums decay from the latest post, so its deletion can leave nothing but rounding errors."""
        owners, posts = self._posts_of(rows)
        is_whole = np.bincount(owners, minlength=len(self.sums.posts)) == self.sums.posts
        self.sums = self.sums.without(rows[is_whole[rows]])
        self._sum(owners[is_whole[owners]], taken(posts, is_whole[owners]), 1)

    def erase(self, rows: Ints, expired: bool = False) -> None:
        """Remove all that the shard has of these users. Expired users' posts stay in the topics' counts."""
        if expired:
            self._expired[rows] = True
        else:
            self.uncounted.append(self._posts_of(rows))
            self._noticed.update(row for row in rows.tolist() if self._statuses.pop(row, None))
        self.pages.clear(rows)
        self.sums, self._erased[rows] = self.sums.without(rows), True

    def drop_history(self, rows: Ints, before: float) -> None:
        """Drop the records from before this time. The sums keep their posts."""
        pages, indices = self.pages, self.pages.all_of(rows)
        times, owners = pages.records["time"][indices], pages.rows[indices]
        old = (times >= DATED) & (times < before)
        first, last = pages.headers["dropped_from"] - np.uint32(1), pages.headers["dropped_to"].copy()
        np.minimum.at(first, owners[old], times[old] - np.uint32(1))  # 0, for none, has wrapped round
        np.maximum.at(last, owners[old], times[old])
        pages.headers["dropped_from"], pages.headers["dropped_to"] = first + np.uint32(1), last
        pages.headers["oldest"][rows], pages.changed[rows] = 0, True
        pages.note_times(owners[~old], times[~old])
        pages.remove(indices[old])
        unneeded = (self.sums.posts == 0) & (pages.headers["named"] == 0)
        unneeded[owners[~old]] = False
        pages.clear(rows[unneeded[rows]])

    def set_status(self, row: int, name: str, status: AccountStatus) -> None:
        """Lifting ANY_STATUS lifts them all. A notice that is older than a stored one changes nothing."""
        statuses = self._statuses[row]
        if not any(statuses[kind].is_after(status.time) for kind in (name, ANY_STATUS) if kind in statuses):
            for kind in list(statuses) if name == ANY_STATUS else ():
                if not statuses[kind].is_after(status.time):
                    del statuses[kind]
            statuses[name] = status
            self._noticed.add(row)

    def _is_hidden(self, row: int) -> bool:
        return any(status.holds for status in self._statuses[row].values())

    def use_handles(self, uses: Iterable[tuple[int, bytes, int]]) -> None:
        """Each is a user, a handle, and when they used it (0 if unknown), in the order of arrival."""
        self._handles += uses

    def write(self) -> None:
        before, routing, hidden = self._before, self.routing, self._was_hidden.copy()
        tails = self._write_names()
        for row in self._noticed:
            hidden[row], self.pages.changed[row] = self._is_hidden(row), True
        statuses = {row: self._statuses[row] for row in self._noticed}
        routing.write_some(
            ACCOUNTS, {row: msgspec.json.encode(own) if own else b"" for row, own in statuses.items()}
        )
        changed = self.pages.changed[: len(hidden)] & ((before.posts > 0) | (self.sums.posts > 0))
        packed = self.sums.pack(tails)
        for key, now, then in ((PROFILES, ~hidden, ~self._was_hidden), (HIDDEN, hidden, self._was_hidden)):
            if len(rows := np.flatnonzero(changed & (now | then))):
                kept = (now & (self.sums.posts > 0))[rows].tolist()
                routing.write(
                    key,
                    rows,
                    [packed[row] if keep else b"" for row, keep in zip(rows.tolist(), kept, strict=True)],
                )
        self._write_regulars(
            (before.posts >= REGULAR_POSTS) & ~self._was_hidden, (self.sums.posts >= REGULAR_POSTS) & ~hidden
        )
        self._write_volumes()
        self.pages.write()

    def _write_names(self) -> list[bytes]:
        """A user's handle is the one that they used last. Returns the padded handles."""
        users, tails, added = self.routing.users, list(self._before.tails), list[names.Entry]()
        had, has = (self._before.posts > 0) & ~self._erased, self.sums.posts > 0
        gone = np.flatnonzero(self._erased | (had & ~has))
        stored = self.routing.read([FORMER_HANDLES], gone)[0]
        removed = [(row, name) for row in gone.tolist() for name in (unpad(tails[row]), users[row]) if name]
        for row, value in zip(gone.tolist(), stored, strict=True):
            removed += [(row, name.encode()) for name in names.former_handles(value)]
            tails[row], self.pages.headers["named"][row] = b"", 0
        self.routing.write(FORMER_HANDLES, gone, [b""] * len(gone))
        named, uses = self.pages.headers["named"].tolist(), defaultdict[int, list[tuple[str, int]]](list)
        # A handle may have been announced before the user's first post.
        uses.update(
            (row, []) for row in np.flatnonzero(has & ~had & (self.pages.headers["named"] > 0)).tolist()
        )
        for row, handle, time in self._handles:
            if not tails[row] and not named[row] and has[row]:
                tails[row] = pad(handle)
                added.append((row, handle))
            if tails[row] == pad(handle) and row not in uses:
                named[row] = max(named[row], time, 1)
            else:
                uses[row].append((handle.decode(), time))
        former = {}
        for row, value in zip(uses, self.routing.read([FORMER_HANDLES], rows_of(uses))[0], strict=True):
            times = names.former_handles(None if self._erased[row] else value)
            if tails[row]:
                times[unpad(tails[row]).decode()] = named[row]
            for name, time in uses[row]:
                added.append((row, name.encode()))
                times[name] = max(times.pop(name, 1), time or max(times.values(), default=1))
            if has[row] and times:
                name = max(reversed(times), key=times.__getitem__)
                tails[row], named[row] = pad(name.encode()), times.pop(name)
            named[row], former[row] = named[row] or 1, msgspec.json.encode(times) if times else b""
            self.pages.changed[row] = True
        self.routing.write_some(FORMER_HANDLES, former)
        self.pages.headers["named"] = named
        newcomers = np.flatnonzero(has & ~had).tolist()
        added += [
            (row, users[row]) for row in newcomers if not tails[row] and users[row] != users[row].lower()
        ]
        names.index(self.routing, removed, added)
        return tails

    def _write_regulars(self, were: Mask, are: Mask) -> None:
        """Keeping the lowest hashes gives a bounded sample that is fair, and the same on every run."""
        for change, indices in self.routing.split(left := np.flatnonzero(were & ~are)):
            write_in_steps(change, "ZREM", REGULAR_USERS, self.routing.ids(left[indices]))
        for change, indices in self.routing.split(joined := np.flatnonzero(are & ~were)):
            users = self.routing.ids(joined[indices])
            ranks = (int.from_bytes(digest[:6]) for digest in hashed(users))
            write_in_steps(
                change,
                "ZADD",
                REGULAR_USERS,
                [word for pair in zip(ranks, users, strict=True) for word in pair],
            )
            change.write(
                "ZREMRANGEBYRANK", change.keys[REGULAR_USERS], REGULARS // len(change.store.shards), -1
            )

    def _write_volumes(self) -> None:
        """Each shard's meta hash has the posts of each topic."""
        if self.sums is self._before:
            return
        routing, both = self.routing, (self.sums, self._before.without(np.flatnonzero(self._expired)))
        width = max(int(sums.topics.max(initial=0)) for sums in both) + 1
        size = (int(routing.places.max()) + 1) * width
        cells = (routing.places.repeat(sums.lengths) * width + sums.topics for sums in both)
        after, before = (np.bincount(at, sums.lifetime, size) for at, sums in zip(cells, both, strict=True))
        for change, indices in routing.split(routing.everyone):
            stored = np.frombuffer(change.meta.fields.get("volumes", b""), "<f8")
            volumes = np.zeros(max(width, len(stored)))
            volumes[: len(stored)] = stored
            volumes[:width] += (after - before).reshape(-1, width)[routing.places[indices[0]]]
            change.set("volumes", volumes.round(6).clip(0).astype("<f8").tobytes())


def _marks(kind: int, numbers: Keys, times: Ints) -> Records:
    marks = np.zeros(len(numbers), RECORD)
    marks["number"], marks["time"], marks["weights"] = numbers, times, kind
    return marks


def _first_pairs(rows: Ints, numbers: Keys) -> Sequence[int]:
    """One index for each distinct pair."""
    return list(
        {pair: at for at, pair in enumerate(zip(rows.tolist(), numbers.tolist(), strict=True))}.values()
    )
