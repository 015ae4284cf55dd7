"""Brings a namespace of format 1 to the present format. Each package's `upgrade` module has its own step."""

from mumd.errors import MumdError, Refused
from mumd.state.redis.client import Shard, Store
from mumd.state.redis.keys import FORMAT, FORMAT_1_TYPES, modules_named
from mumd.state.redis.lease import live_workers
from mumd.state.redis.transaction import holding
from mumd.state.snapshots.staging import commit, exclusive, is_unsettled, staged


def bring_up_to_date(store: Store) -> None:
    """Finish a restore that was cut short, and upgrade an older format."""
    if is_unsettled(store) or _old_shard(store):
        with exclusive(store):
            if old := _old_shard(store):
                _upgrade(store, old)


def _old_shard(store: Store) -> Shard | None:
    if store.deployment.is_cluster:
        return None
    shard = store.under([f"{store.namespace}:"]).home
    is_hash = shard.one("TYPE", shard.keys.meta) == b"hash"
    return shard if is_hash and shard.one("HGET", shard.keys.meta, "format") == b"1" else None


def _upgrade(store: Store, old: Shard) -> None:
    """The old keys are only read until the swap, so after kill -9 it simply starts again."""
    if not store.is_writer and live_workers(old.one("HGETALL", old.keys.workers)):
        raise MumdError(
            f"Workers of an older mumd are running on {store.name}: stop them, or upgrade them first."
        )
    with holding(old, old.keys.lock), staged(store, [old.keys.prefix]) as (staging, plan):
        new, dropped = staging.home, set[str]()
        new.one("COPY", old.keys.meta, new.keys.meta)
        sequence = new.one("HGET", new.keys.meta, "sequence")
        new.one("HSET", new.keys.meta, "format", FORMAT)
        for module in modules_named("upgrade"):
            dropped.update(name.removeprefix(old.keys.prefix) for name in module.from_format_1(old, new))
        if old.one("HGET", old.keys.meta, "sequence") != sequence:
            raise Refused("A worker of an older mumd committed during the upgrade: stop it, and try again.")
        plan.kept = sorted(FORMAT_1_TYPES.keys() - dropped)
        commit(store, plan)
