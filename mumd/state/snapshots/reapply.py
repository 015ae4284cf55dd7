"""Repeats on restored data every erasure and hiding of the live state, which it only reads."""

from functools import partial

import msgspec

from mumd.state.checkpoint.recovery import add_tombstones, read_tombstones
from mumd.state.checkpoint.sweep import change_users, delete_posts, scan_records, sweep
from mumd.state.profiles.keys import ACCOUNTS, CLOSED, DELETED, UNSWEPT
from mumd.state.profiles.notices import NUMBER_MARK, RESCAN_MARK
from mumd.state.profiles.pages import DELETED_MARK, taken
from mumd.state.profiles.routing import write_in_steps
from mumd.state.profiles.tombstones import AccountStatus
from mumd.state.profiles.update import ProfileUpdate
from mumd.state.redis.client import Store, as_dict
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction, transact


def reapply(staged: Store, live: Store) -> None:
    salts = Meta.read(live).salts
    closed = [word for page in live.scan(live.keys[CLOSED]) for word in page]
    numbers = [number for page in live.scan(live.keys[DELETED], "SSCAN") for number in page]

    def copy(changes: list[Transaction]) -> None:
        for change in changes:
            change.set("salts", b"".join(dict.fromkeys([*change.meta.salts, *salts])))
            write_in_steps(change, "HSET", CLOSED, closed)
            write_in_steps(change, "SADD", DELETED, numbers)
            write_in_steps(
                change, "SADD", UNSWEPT, [NUMBER_MARK + n for n in numbers] + [RESCAN_MARK] * bool(closed)
            )

    transact(staged, copy, when_full=True)
    if tombstones := set[bytes]().union(*map(read_tombstones, live.shards)):
        for shard in staged.shards:
            add_tombstones(staged, shard, tombstones)
    for shard in live.shards:
        for users, rows, records in scan_records(shard):
            deleted = records["weights"][:, 0] == DELETED_MARK
            delete_posts(staged, users, rows[deleted], taken(records, deleted))
        for page in shard.scan(shard.keys[ACCOUNTS]):
            change_users(staged, page[::2], partial(_set_statuses, as_dict(page)))
    sweep(staged)


def _set_statuses(stored: dict[bytes, bytes], authors: ProfileUpdate, _: Meta) -> None:
    for row, user in enumerate(authors.routing.users):
        for name, status in msgspec.json.decode(stored[user], type=dict[str, AccountStatus]).items():
            authors.set_status(row, name, status)
