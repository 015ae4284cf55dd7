"""Applies a batch's notices: deleted posts, edits, new handles, and the statuses of accounts."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Ints, Keys, Mask
from mumd.model.hashing import keys_of
from mumd.records import AccountChange, Change, Deletion, HandleChange
from mumd.state.profiles.identity import combined, numbers_of, present
from mumd.state.profiles.keys import CLOSED, DELETED, TOMBSTONES, UNSWEPT
from mumd.state.profiles.pages import taken, times_of, weights_of
from mumd.state.profiles.routing import Routing, places_of, rows_of, write_in_steps
from mumd.state.profiles.tombstones import AccountStatus, are_barred, decode_status, hashed
from mumd.state.profiles.update import ANY_STATUS, ProfileUpdate
from mumd.state.redis.transaction import Transaction
from mumd.state.stories.commit import subtract

DELETED_STATUS = "deleted"
# The members of UNSWEPT start with one of these. The last two stand alone.
USER_MARK, POST_MARK, NUMBER_MARK, RESCAN_MARK, NAMES_MARK = b"u", b"p", b"n", b"*", b"@"


class Closures:
    """What one shard makes of a batch's notices that accounts were deleted or came back."""

    def __init__(self, change: Transaction, notices: Sequence[AccountChange]) -> None:
        self.closed: dict[bytes, bool] = {}  # whether each account is deleted at the batch's end
        self.erased: set[bytes] = set()
        self.reopened: dict[bytes, AccountChange] = {}  # what came before this notice has been erased
        notices = [notice for notice in notices if notice.status in (DELETED_STATUS, ANY_STATUS)]
        fields = hashed(notice.user.encode() for notice in notices)
        stored = zip(fields, change.read_fields(change.keys[CLOSED], fields) if fields else (), strict=True)
        statuses = {field: decode_status(value) for field, value in stored if value}
        for notice, field in zip(notices, fields, strict=True):
            user, before = notice.user.encode(), statuses.get(field)
            if before.is_after(notice.time) if before else notice.status == ANY_STATUS:
                continue
            if not notice.lifted:
                self.erased.add(user)
            elif before and before.holds:
                self.reopened[user] = notice
            statuses[field], self.closed[user] = (
                AccountStatus(not notice.lifted, notice.time),
                not notice.lifted,
            )
            change.write("HSET", change.keys[CLOSED], field, msgspec.json.encode(statuses[field]))
        write_in_steps(change, "SADD", UNSWEPT, [USER_MARK + user for user in self.erased])


class Notices:
    """A batch's notices, on the shards of one attempt. `taken` marks the rows that each shard has had."""

    def __init__(
        self, changes: Sequence[Transaction], notices: Sequence[Change], taken: Sequence[Mask | None]
    ) -> None:
        self._changes, self._notices, self._taken = changes, notices, taken
        self._rows: dict[str, int] = {}  # of the users whom they name
        # Every shard is told of these two kinds, since any may hold a retweet, or the post that is meant.
        accounts = [notice for notice in notices if isinstance(notice, AccountChange)]
        self._closures = [
            Closures(change, [notice for notice in accounts if not self._is_old(place, notice)])
            for place, change in enumerate(changes)
        ]
        deletions = [notice for notice in notices if isinstance(notice, Deletion)]
        self.deleted_ids, anonymous = (
            [one.post for one in deletions],
            [one.post for one in deletions if not one.user],
        )
        self._anonymous: list[int] = numbers_of(anonymous).tolist() if anonymous else []
        for change in changes:
            write_in_steps(change, "SADD", DELETED, self._anonymous)
            write_in_steps(
                change, "SADD", UNSWEPT, [NUMBER_MARK + b"%d" % number for number in self._anonymous]
            )

    def _is_old(self, place: int, notice: Change) -> bool:
        rows = self._taken[place]
        return isinstance(notice, AccountChange) and rows is not None and bool(rows[notice.row])

    def with_their_users(self, users: list[bytes]) -> list[bytes]:
        """The posts' authors, followed by the other users whom the notices name."""
        if not (named := list({notice.user: None for notice in self._notices if notice.user})):
            return users
        rows = dict(zip(users, range(len(users)), strict=True))
        here = places_of(self._changes, [user.encode() for user in named]) >= 0
        self._rows = {user: rows.setdefault(user.encode(), len(rows)) for user in compress(named, here)}
        return list(rows)

    def apply(self, authors: ProfileUpdate, posts: pl.DataFrame | None, firsts: Ints, owners: Ints) -> Mask:
        """Returns who is barred. `firsts` is each author's first post, and `owners` each post's author."""
        barred, deleted_by, ids = self._bar(authors, posts, firsts), [], []
        for row, notice in self._effective(authors.routing, barred):
            if isinstance(notice, Deletion):
                deleted_by.append(row)
                ids.append(notice.post)
            elif isinstance(notice, HandleChange):
                authors.use_handles([(row, notice.handle.encode(), int(notice.time or 0))])
                authors.pages.changed[row] = True
            elif notice.status != DELETED_STATUS:
                authors.set_status(row, notice.status, AccountStatus(not notice.lifted, notice.time))
        deletions = [(rows_of(deleted_by), numbers_of(ids))] if ids else []
        if posts is not None and len(edited := np.flatnonzero(present(posts["edits"]) & ~barred[owners])):
            deletions.append(self._file_edits(authors, owners[edited], posts[edited]))
        if any(len(rows) for rows, _ in deletions):
            # A mark for a post that was never seen is dated by the posts around it, for --history-days.
            now = np.nan if posts is None else np.fmax.reduce(posts["time"].to_numpy())
            rows, numbers = map(np.concatenate, zip(*deletions, strict=True))
            delete(authors, rows, numbers, np.full(len(rows), int(time.time() if np.isnan(now) else now)))
        return barred

    def _bar(self, authors: ProfileUpdate, posts: pl.DataFrame | None, firsts: Ints) -> Mask:
        """Erase the accounts that were just deleted. Only a user without a profile can be barred."""
        routing, closed, erased = authors.routing, {}, []
        for row in self._rows.values():
            user, closures = routing.users[row], self._closures[routing.places[row]]
            if user in closures.closed:
                closed[user] = closures.closed[user]
                erased += [row] * (user in closures.erased)
        if erased:
            authors.erase(rows_of(erased))
        barred, strangers = np.zeros(len(routing.users), np.bool_), np.flatnonzero(authors.sums.posts == 0)
        if len(strangers) and (closed or routing.has(TOMBSTONES) or routing.has(CLOSED)):
            posted = firsts[strangers[strangers < len(firsts)]]
            handles = [] if posts is None else posts["handle"][posted].cast(pl.Binary).to_list()
            barred[strangers] = are_barred(routing, self._changes[0].meta.salts, strangers, handles, closed)
        return barred

    def _effective(self, routing: Routing, barred: Mask) -> Iterator[tuple[int, Change]]:
        """Each with its user's row, except those that an erasure has undone or that the shard has had."""
        reopened = set[str]()
        for notice in self._notices:
            if notice.user and (row := self._rows.get(notice.user)) is not None and not barred[row]:
                place = routing.places[row]
                if (reopening := self._closures[place].reopened.get(notice.user.encode())) is notice:
                    reopened.add(notice.user)
                if not self._is_old(place, notice) and (not reopening or notice.user in reopened):
                    yield row, notice

    def _file_edits(self, authors: ProfileUpdate, owners: Ints, posts: pl.DataFrame) -> tuple[Ints, Keys]:
        """Returns the authors and numbers of those posts that were deleted by the id of a later version."""
        edits = posts.select(
            "number", "stamp", pl.col("edits").str.split(" "), owner=pl.Series(owners)
        ).explode("edits")
        rows, firsts, times = (edits[name].to_numpy() for name in ("owner", "number", "stamp"))
        laters = numbers_of(edits["edits"])
        rows, firsts, times, laters = (column[laters != firsts] for column in (rows, firsts, times, laters))
        deleted = authors.note_edits(rows, firsts, laters, times)
        deleted |= self.deleted_anonymously(authors.routing, rows, laters)
        return rows[deleted], firsts[deleted]

    def deleted_anonymously(self, routing: Routing, rows: Ints, numbers: Keys) -> Mask:
        """A notice without an author stops a post at once. The sweep takes it out if it was counted."""
        found = np.zeros(len(numbers), np.bool_)
        if self._anonymous:
            found |= np.isin(numbers, np.array(self._anonymous, np.uint64))
        if routing.has(DELETED):
            found |= np.array(routing.read([DELETED], rows, numbers.tolist())[0], np.bool_)
        return found

    def before_reopening(self, routing: Routing, posts: pl.DataFrame, owners: Ints, again: Mask) -> Mask:
        """The posts that an account's deletion has erased, though the account has come back since."""
        found = np.zeros(len(posts), np.bool_)
        for user, row in self._rows.items():
            if reopening := self._closures[routing.places[row]].reopened.get(user.encode()):
                found |= (owners == row) & (posts["row"].to_numpy() < reopening.row)
        if again.any() and routing.has(CLOSED):
            stored = routing.read([CLOSED], routing.everyone, hashed(routing.users))[0]
            found |= again & np.array(list(map(bool, stored)))[owners]
        return found


def delete(authors: ProfileUpdate, rows: Ints, numbers: Keys, now: Ints) -> None:
    """A post that was counted as scored is now counted as skipped. The sweep clears any held text."""
    routing = authors.routing
    rows, numbers, counted = authors.delete(rows, numbers, now)
    keys, uncounted = combined(_authors(routing, rows), numbers), Counter(routing.places[counted].tolist())
    for change, indices in routing.split(rows):
        write_in_steps(change, "SADD", UNSWEPT, [POST_MARK + b"%d" % key for key in keys[indices].tolist()])
        count = uncounted[int(routing.places[rows[indices[0]]])]
        change.add("scored", -count)
        change.add("skipped:deleted", count)


def _authors(routing: Routing, rows: Ints) -> Keys:
    return keys_of(pl.Series(routing.ids(rows), dtype=pl.Binary).cast(pl.String))


def uncount(authors: ProfileUpdate) -> None:
    """Take deleted and erased posts out of the timeline and the examples."""
    for rows, records in authors.uncounted:
        for change, indices in authors.routing.split(rows):
            posts, keys = taken(records, indices), _authors(authors.routing, rows[indices])
            subtract(
                change, combined(keys, posts["number"]), keys, times_of(posts), weights_of(posts)[0][:, 0]
            )
