"""Applies a batch's notices: deleted posts, edits, new handles, and the statuses of accounts."""

from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Ints, Keys, Mask
from mumd.model.hashing import keys_of
from mumd.records import AccountChange
from mumd.state.profiles.identity import combined, numbers_of
from mumd.state.profiles.keys import CLOSED, DELETED, UNSWEPT
from mumd.state.profiles.pages import taken, times_of, weights_of
from mumd.state.profiles.routing import Routing, write_in_steps
from mumd.state.profiles.tombstones import Status, decode_status, hashed
from mumd.state.profiles.update import ANY_STATUS, Authors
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
            statuses[field], self.closed[user] = Status(not notice.lifted, notice.time), not notice.lifted
            change.write("HSET", change.keys[CLOSED], field, msgspec.json.encode(statuses[field]))
        write_in_steps(change, "SADD", UNSWEPT, [USER_MARK + user for user in self.erased])


def delete_anonymously(change: Transaction, numbers: Keys) -> None:
    """A notice without an author stops the post at once. The sweep takes it out if it was counted."""
    write_in_steps(change, "SADD", DELETED, numbers.tolist())
    write_in_steps(change, "SADD", UNSWEPT, [NUMBER_MARK + b"%d" % number for number in numbers.tolist()])


def deleted_anonymously(routing: Routing, rows: Ints, numbers: Keys, just_now: Keys) -> Mask:
    found = np.isin(numbers, just_now) if len(just_now) else np.zeros(len(numbers), np.bool_)
    if routing.has(DELETED):
        found |= np.array(routing.read([DELETED], rows, numbers.tolist())[0], np.bool_)
    return found


def file_edits(authors: Authors, owners: Ints, posts: pl.DataFrame, anonymous: Keys) -> tuple[Ints, Keys]:
    """Returns the authors and numbers of those posts that were deleted by the id of a later version."""
    edits = posts.select("number", "stamp", pl.col("edits").str.split(" "), owner=pl.Series(owners)).explode(
        "edits"
    )
    rows, firsts, times = (edits[name].to_numpy() for name in ("owner", "number", "stamp"))
    laters = numbers_of(edits["edits"])
    rows, firsts, times, laters = (column[laters != firsts] for column in (rows, firsts, times, laters))
    deleted = authors.note_edits(rows, firsts, laters, times)
    deleted |= deleted_anonymously(authors.routing, rows, laters, anonymous)
    return rows[deleted], firsts[deleted]


def delete(authors: Authors, rows: Ints, numbers: Keys, now: Ints) -> None:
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


def uncount(authors: Authors) -> None:
    """Take deleted and erased posts out of the timeline and the examples."""
    for rows, records in authors.uncounted:
        for change, indices in authors.routing.split(rows):
            posts, keys = taken(records, indices), _authors(authors.routing, rows[indices])
            subtract(
                change, combined(keys, posts["number"]), keys, times_of(posts), weights_of(posts)[0][:, 0]
            )
