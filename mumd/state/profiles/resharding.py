"""Completes the index of names from the profiles, as after a restore into another number of shards."""

from functools import partial

from mumd.state.profiles import names
from mumd.state.profiles.keys import FORMER_HANDLES, HIDDEN, PROFILES
from mumd.state.profiles.routing import Routing
from mumd.state.redis.client import Store
from mumd.state.redis.transaction import Transaction, transact


def rebuild(store: Store) -> None:
    for shard in store.shards:
        for key in (PROFILES, HIDDEN, FORMER_HANDLES):
            for page in shard.scan(shard.keys[key]):
                transact(store, partial(_index, page[::2]), [shard], when_full=True)


def _index(users: list[bytes], changes: list[Transaction]) -> None:
    routing, rows = Routing.writing(changes, users), {user.decode(): row for row, user in enumerate(users)}
    names.index(
        routing, [], [(rows[user], name.encode()) for _, user, name in sorted(names.claims_of(routing))]
    )
