"""The slow half of erasure: it clears whatever is still held of forgotten users and deleted posts.

The commit or the command that erases leaves marks in the same transaction, and they go only once the sweep is
done. So an interrupted sweep is simply done again.
"""

import itertools
from collections.abc import Callable, Iterator
from functools import partial

import msgspec
import numpy as np
import polars as pl

from mumd.arrays import Ints, Keys, Mask
from mumd.model.views import Group
from mumd.state.checkpoint import buffers, dead_letters, outbox
from mumd.state.checkpoint.keys import SAMPLE, WAITING
from mumd.state.profiles import lookup, notices, resharding
from mumd.state.profiles.identity import identified
from mumd.state.profiles.keys import ACCOUNTS, HEADS, PROFILES, UNSWEPT
from mumd.state.profiles.notices import NAMES_MARK, NUMBER_MARK, POST_MARK, RESCAN_MARK, USER_MARK
from mumd.state.profiles.pages import DELETED_MARK, Records, taken
from mumd.state.profiles.routing import Routing, write_in_steps
from mumd.state.profiles.tombstones import are_barred, erased_among
from mumd.state.profiles.update import ProfileUpdate
from mumd.state.redis.client import STEP, Shard, Store
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction, transact
from mumd.state.stories import removal

_USERS_A_READ = 200  # with all their records


def sweep(store: Store, search: bool = True) -> None:
    """Without `search`, it leaves the deletions that name no author, since they mean reading every record."""
    stored = store.ask_all(lambda keys: [("SMEMBERS", keys[UNSWEPT])])
    pending = [[mark for mark in marks if search or mark[:1] != NUMBER_MARK] for [marks] in stored]
    if any(NAMES_MARK in marks for marks in pending):
        resharding.rebuild(store)
    marked = {shard: marks for shard, marks in zip(store.shards, pending, strict=True) if marks}
    erased = {shard: _erased_users(shard, marks) for shard, marks in marked.items()}
    for shard, marks in marked.items():
        _clear(shard, marks, erased[shard])
    removal.erase(store, {user.decode() for users in erased.values() for user in users or ()})
    for shard, marks in marked.items():
        transact(store, partial(_finish, marks, erased[shard]), [shard], when_full=True)


def _of_kind(marks: list[bytes], kind: bytes) -> list[bytes]:
    return [mark[1:] for mark in marks if mark[:1] == kind]


def _erased_users(shard: Shard, marks: list[bytes]) -> list[bytes] | None:
    """None if only posts were deleted."""
    users = _of_kind(marks, USER_MARK)
    return [*users, *_erased_but_present(shard)] if RESCAN_MARK in marks else users or None


def _own(shard: Shard, users: list[bytes], copies: int = 1) -> list[bytes]:
    """With two copies, also the users of the shard before it."""
    distances = (shard.number - shard.store.shard_of(users)) % len(shard.store.shards)
    return list(itertools.compress(users, distances < copies))


def _clear(shard: Shard, marks: list[bytes], erased: list[bytes] | None) -> None:
    keys, numbers = (
        np.array(list(map(int, _of_kind(marks, kind))), np.uint64) for kind in (POST_MARK, NUMBER_MARK)
    )
    change_users(shard.store, _own(shard, erased or []), _erase_if_barred)
    for authors, rows, records in scan_records(shard) if len(numbers) else ():
        found = np.isin(records["number"], numbers) & (records["weights"][:, 0] != DELETED_MARK)
        delete_posts(shard.store, authors, rows[found], taken(records, found))
    for key in (WAITING, SAMPLE):
        buffers.drop(shard, key, partial(_reasons_to_drop, erased is not None, keys, numbers))
    if erased is not None and not shard.number:
        dead_letters.drop_erased(shard.store)


def _finish(marks: list[bytes], erased: list[bytes] | None, changes: list[Transaction]) -> None:
    [change] = changes
    if erased is not None:
        change.write("DEL", change.keys.forwarded)
        outbox.erase(change, _own(change.shard, erased, copies=2))  # a failover may lose one
        _leave_groups(change)
    write_in_steps(change, "SREM", UNSWEPT, marks)


def change_users(store: Store, users: list[bytes], action: Callable[[ProfileUpdate, Meta], None]) -> None:
    """Change some users outside a commit. It goes through on a full Redis, so it must not add much."""

    def body(some: list[bytes], changes: list[Transaction]) -> None:
        authors = ProfileUpdate(Routing.writing(changes, some), float(changes[0].meta.fields["half_life"]))
        action(authors, changes[0].meta)
        authors.write()
        notices.uncount(authors)

    numbers = store.shard_of(users)
    for number in np.unique(numbers).tolist():
        own = list({users[row]: None for row in np.flatnonzero(numbers == number).tolist()})
        for at in range(0, len(own), STEP):
            transact(store, partial(body, own[at : at + STEP]), [store.shards[number]], when_full=True)


def scan_records(shard: Shard) -> Iterator[tuple[list[bytes], Ints, Records]]:
    """All of a shard's records and marks, with their authors."""
    for page in shard.scan(shard.keys[HEADS], count=_USERS_A_READ):
        yield page[::2], *lookup.read_records(shard.store, page[::2])


def delete_posts(store: Store, users: list[bytes], rows: Ints, records: Records) -> None:
    def delete(authors: ProfileUpdate, _: Meta) -> None:
        places = {user: row for row, user in enumerate(authors.routing.users)}
        own = np.array([places.get(users[row], -1) for row in rows.tolist()])
        notices.delete(authors, own[own >= 0], records["number"][own >= 0], records["time"][own >= 0])

    change_users(store, [users[row] for row in np.unique(rows).tolist()], delete)


def _erased_but_present(shard: Shard) -> Iterator[bytes]:
    salts = Meta.read(shard).salts
    for key in (PROFILES, HEADS, ACCOUNTS):
        for page in shard.scan(shard.keys[key]):
            routing = Routing.reading(shard.store, page[::2])
            yield from routing.ids(np.flatnonzero(are_barred(routing, salts, routing.everyone)))


def _erase_if_barred(authors: ProfileUpdate, meta: Meta) -> None:
    authors.erase(np.flatnonzero(are_barred(authors.routing, meta.salts, authors.routing.everyone)))


def _reasons_to_drop(
    is_erasing: bool, keys: Keys, numbers: Keys, change: Transaction, posts: pl.DataFrame
) -> dict[str, Mask]:
    reasons = {}
    if is_erasing:
        erased = erased_among(change, posts["user"].cast(pl.Binary), exactly=True)
        reasons["forgotten"] = buffers.among([posts["user"]], erased) | buffers.repeat_the_erased(
            change, posts
        )
    if len(keys) or len(numbers):
        posts = identified(posts)
        reasons["deleted"] = np.isin(posts["key"].to_numpy(), keys) | np.isin(
            posts["number"].to_numpy(), numbers
        )
    return reasons


def _leave_groups(change: Transaction) -> None:
    if stored := change.read("HGET", change.keys.views, "groups"):
        groups = msgspec.json.decode(stored, type=list[Group])
        erased = erased_among(
            change, (user.encode() for group in groups for user in group.members), exactly=True
        )
        for group in groups:
            group.members[:] = [user for user in group.members if user.encode() not in erased]
        change.write("HSET", change.keys.views, "groups", msgspec.json.encode(groups))
        change.add("catalogue")
