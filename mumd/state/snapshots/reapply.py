"""Erases from restored data everyone whom the live state has forgotten."""

from mumd.state.checkpoint import buffers
from mumd.state.profiles import erasure
from mumd.state.profiles.tombstones import are_forgotten, bury
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import transaction


def reapply(staging: Store, store: Store) -> None:
    before = Meta.read(store)
    if not before.count("forgotten"):
        return
    for page in store.scan(store.keys.tombstones, "SSCAN"):
        staging.one("SADD", staging.keys.tombstones, *page)
    with transaction(staging) as change:
        change.set("salts", b"".join(dict.fromkeys([*change.meta.salts, *before.salts])))
        change.set("forgotten", change.read("SCARD", change.keys.tombstones))
    authors = (
        buffers.read_all(staging, key)["user"].unique() for key in (staging.keys.waiting, staging.keys.sample)
    )
    pages = (page[::2] for page in staging.scan(staging.keys.profiles))
    for group in (pages, ([user.encode() for user in users] for users in authors)):
        for users in group:
            with transaction(staging) as change:
                if found := [
                    user for user, gone in zip(users, are_forgotten(change, users), strict=True) if gone
                ]:
                    bury(change, found)
    erasure.sweep(staging)
