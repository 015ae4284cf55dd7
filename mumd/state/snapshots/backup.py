"""Full backups: every lasting key of a namespace, as of one commit."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import msgspec

from mumd.errors import MumdError, Refused, Unavailable
from mumd.state.checkpoint import buffers
from mumd.state.models.storage import publish, read_model
from mumd.state.profiles import erasure
from mumd.state.profiles.tombstones import are_forgotten, bury
from mumd.state.redis.client import STEP, Command, Store, in_turn
from mumd.state.redis.meta import Meta
from mumd.state.redis.namespace import prepare
from mumd.state.redis.transaction import lock, transaction, unlock
from mumd.state.snapshots.archive import Archive, write_archive
from mumd.state.snapshots.model_snapshots import manifest_of
from mumd.state.snapshots.restore import reconciled, shares_topics

_LIST_PAGE = 20  # an item may be a whole batch of ids
_PAUSE_MS = 10_000  # renewed for each page
_SCANS = {"hash": "HSCAN", "set": "SSCAN", "zset": "ZSCAN"}


def save_full(store: Store, path: Path) -> None:
    """Workers' commits wait meanwhile; readers do not."""
    with ExitStack() as resources:
        with suppress(Unavailable):  # a Redis that is out of memory has no room for a lock, and no writers
            resources.callback(unlock, store.home, lock(store.home))
        if not (meta := Meta.read(store)):
            raise MumdError(f"There is no namespace {store.keys.namespace} in {store.name}.")
        write_archive(path, manifest_of(store, meta, "full"), _members(store, meta))


def _members(store: Store, meta: Meta) -> Iterator[tuple[str, bytes]]:
    for key, kind in store.keys.types.items():
        for number, page in enumerate(_pages(store, key, kind)):
            store.one("PEXPIRE", store.keys.lock, _PAUSE_MS)
            yield f"keys/{key.rpartition(':')[2]}/{number}", msgspec.msgpack.encode(page)
    if Meta.read(store).count("sequence") != meta.count("sequence"):
        raise Refused("A worker committed during the backup, so none was written: try again.")


def _pages(store: Store, key: str, kind: str) -> Iterator[list[Any]]:
    if kind in _SCANS:
        yield from store.scan(key, _SCANS[kind], 1 if key == store.keys.model else STEP)
    elif kind == "list":
        for start in range(0, store.one("LLEN", key), _LIST_PAGE):
            yield store.one("LRANGE", key, start, start + _LIST_PAGE - 1)
    elif entries := store.one("XRANGE", key, "-", "+"):
        yield entries


def _writes(key: str, kind: str, page: list[Any]) -> list[Command]:
    if kind == "stream":
        return [("XADD", key, id, *fields) for id, fields in page]
    if kind == "zset":
        return [("ZADD", key, *in_turn(page[1::2], page[::2]))]
    return [({"hash": "HSET", "set": "SADD", "list": "RPUSH"}[kind], key, *page)]


def restore_full(store: Store, archive: Archive, replace: bool) -> None:
    """The backup is laid out under other keys, and takes the place of the state in one transaction."""
    prepare(store)
    before = Meta.read(store)
    if before.count("read") and not replace:
        raise MumdError(
            f"{store.name} has already read {before.count('read'):,} posts: add --replace to drop them."
        )
    staging = store.under([f"{store.keys.prefix}restoring:"])
    staging.one("UNLINK", *staging.keys.types)
    try:
        for name, page in archive.members("keys/"):
            key = staging.keys.prefix + name.partition("/")[0]
            staging.ask(*_writes(key, staging.keys.types[key], msgspec.msgpack.decode(page)))
        _honour_tombstones(staging, store, before)
        _keep_register(staging, store, before, archive)
        _swap(staging, store, before)
    finally:
        with suppress(MumdError):
            staging.one("UNLINK", *staging.keys.types)


def _honour_tombstones(staging: Store, store: Store, before: Meta) -> None:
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


def _keep_register(staging: Store, store: Store, before: Meta, archive: Archive) -> None:
    """Going back to one's own backup must not free the topic ids that were given out since."""
    restored, present = read_model(staging), read_model(store)
    is_own = restored.epoch and present.epoch and shares_topics(before, archive.manifest, restored.register)
    names = store.one("HGETALL", store.keys.names)
    with transaction(staging) as change:
        change.set("uuid", str(uuid.uuid4()))  # running workers must reload
        change.set(f"origin:{archive.manifest.uuid}", len(restored.register))
        if is_own:
            change.set(f"origin:{before.text('uuid')}", len(present.register))
            change.set("epoch", max(restored.epoch, present.epoch))
            change.write_each("HSET", change.keys.names, names)
            next_story, now = before.count("next_story"), restored.meta.number("clock")
            publish(
                change, reconciled(restored.parts, [*restored.register, *present.register], next_story, now)
            )


def _swap(staging: Store, store: Store, before: Meta) -> None:
    with transaction(store) as change:
        if change.meta.count("forgotten") != before.count("forgotten"):
            raise Refused("A user was forgotten during the restore, so nothing was changed: try again.")
        change.write("UNLINK", *store.keys.types, store.keys.lease, store.keys.lessons)
        for source, target in zip(staging.keys.types, store.keys.types, strict=True):
            if change.read("EXISTS", source):
                change.write("RENAME", source, target)
