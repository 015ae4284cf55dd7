"""Replaces a namespace's keys with others that were first written beside them, and survives kill -9.

The plan names the new shards. Until it is marked ready, the staged keys count for nothing. From then on,
whoever opens the namespace finishes the swap.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import msgspec

from mumd.errors import MumdError
from mumd.state.redis.client import DIRECTORY_SECONDS, Shard, Store
from mumd.state.redis.connection import Command
from mumd.state.redis.keys import FORMAT_1_TYPES, Layout, declared_keys
from mumd.state.redis.replication import await_replicas
from mumd.state.redis.transaction import holding

_STAGED = "restoring:"


class Plan(msgspec.Struct):
    old: list[str]  # the shards' prefixes
    new: list[str]
    ready: bool = False
    kept: list[str] = []  # the names of old keys that stay, unless a staged key replaces them


def _own_key(store: Store, name: str) -> Shard:
    """A key outside the shards. Its whole name is the prefix."""
    return Shard(store, 0, f"{store.namespace}:{name}")


def _read_plan(store: Store) -> Plan | None:
    key = _own_key(store, "replacement")
    stored = key.one("GET", key.keys.prefix)
    return msgspec.json.decode(stored, type=Plan) if stored else None


def _write_plan(store: Store, plan: Plan | None) -> None:
    key = _own_key(store, "replacement")
    key.ask(("SET", key.keys.prefix, msgspec.json.encode(plan)) if plan else ("DEL", key.keys.prefix))


def is_unsettled(store: Store) -> bool:
    """Whether a swap is half done. A writer also clears the keys that a killed restore had staged."""
    plan, lock = _read_plan(store), _own_key(store, "maintenance")
    return bool(plan and (plan.ready or (store.is_writer and not lock.one("EXISTS", lock.keys.prefix))))


@contextmanager
def exclusive(store: Store) -> Iterator[None]:
    """Backups, restores, upgrades and erasures take turns. Each first settles what a killed one left."""
    key = _own_key(store, "maintenance")
    with holding(key, key.keys.prefix):
        _settle(store)
        yield


@contextmanager
def staged(store: Store, prefixes: Sequence[str]) -> Iterator[tuple[Store, Plan]]:
    """An empty store, whose keys take the place of the state's at `commit`. It needs `exclusive`."""
    plan = Plan(store.stored_prefixes(), list(prefixes))
    _write_plan(store, plan)
    try:
        yield store.under([prefix + _STAGED for prefix in prefixes]), plan
    finally:
        with suppress(MumdError):
            _settle(store)


def commit(store: Store, plan: Plan) -> None:
    await_replicas(store)  # a swap that a failover undoes can then be done again
    _write_plan(store, msgspec.structs.replace(plan, ready=True))
    _settle(store)


def _settle(store: Store) -> None:
    plan = _read_plan(store)
    if plan and plan.ready:
        for prefix in reversed(plan.new):  # the home shard's new uuid tells workers that all is in place
            _swap(Shard(store, 0, prefix), plan.kept)
        name, is_plain = store.directory.keys.prefix, plan.new == [Layout(store.namespace).prefix]
        store.directory.ask(("DEL", name) if is_plain else ("SET", name, " ".join(plan.new)))
        replaced = set(plan.old) - set(plan.new)
        time.sleep(DIRECTORY_SECONDS if replaced else 0)
        for prefix in replaced:
            _unlink(store, prefix)
        store.forget_shards()
        await_replicas(store)
    # Format 1 kept no plan, and staged only under its one prefix.
    plain = [] if store.deployment.is_cluster else [Layout(store.namespace).prefix]
    for prefix in plan.new if plan else plain:
        _unlink(store, prefix + _STAGED)
    if plan:
        _write_plan(store, None)


def _names() -> list[str]:
    return list({*declared_keys(), *FORMAT_1_TYPES, "lease", "lessons", "forwarded", "copied"})


def _unlink(store: Store, prefix: str) -> None:
    Shard(store, 0, prefix).one("UNLINK", *(prefix + name for name in _names()))


def _swap(shard: Shard, kept: Sequence[str]) -> None:
    """Does nothing to a shard that has been swapped."""
    prefix, names = shard.keys.prefix, _names()
    found = shard.ask(*(("EXISTS", prefix + _STAGED + name) for name in names))
    if present := [name for name, exists in zip(names, found, strict=True) if exists and name != "copied"]:
        dropped: Command = (
            "UNLINK",
            *(prefix + name for name in names if name in present or name not in kept),
        )
        renames = (("RENAME", prefix + _STAGED + name, prefix + name) for name in present)
        shard.ask(("MULTI",), dropped, *renames, ("EXEC",))
