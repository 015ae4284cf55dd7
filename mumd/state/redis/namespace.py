"""Makes the servers and a namespace ready to be written."""

import secrets
import uuid
from functools import partial

import structlog

from mumd.errors import MumdError, Unavailable
from mumd.state.functions.library import copy_catalogue, load_functions
from mumd.state.redis.client import Store
from mumd.state.redis.client import server_info as server_info
from mumd.state.redis.connection import Forbidden, Value
from mumd.state.redis.keys import DAY, FORMAT, Layout
from mumd.state.redis.meta import IDENTITY, SALT_BYTES, Meta
from mumd.state.redis.transaction import Transaction, transact

DEFAULT_HALF_LIFE_DAYS = 30.0


def prepare(store: Store, half_life_days: float | None = None) -> None:
    """Check the servers, create the namespace if it is new, and load the functions that read profiles."""
    store.deployment.invalidate()
    prepare_servers(store)
    _claim_shards(store)
    metas = Meta.read_all(store)
    if not all(metas):
        identity = _identity(next(filter(None, metas), None), half_life_days)
        transact(store, partial(_create, identity), [store.home])
        transact(store, partial(_create, _identity(Meta.read(store), half_life_days)))
    elif len({meta.text("uuid") for meta in metas}) > 1:
        raise Unavailable(
            f"The shards of {store.name} are of different states. Unless a restore is under way, a failover "
            "has undone part of one: restore the backup again."
        )
    if half_life_days:
        _check_half_life(Meta.read(store), half_life_days)
    copy_catalogue(store)


def _claim_shards(store: Store) -> None:
    """The first worker to list the shards decides their number."""
    store.forget_shards()
    prefixes = [shard.keys.prefix for shard in store.shards]
    if prefixes != [Layout(store.namespace).prefix] and not store.stored_prefixes():
        store.directory.one("SET", store.directory.keys.prefix, " ".join(prefixes), "NX")
        store.forget_shards()
    if store.wanted_shards not in (None, count := len(store.shards)):
        raise MumdError(
            f"This state was made with --shards {count}: leave the setting out, or change it by restoring "
            "a full backup."
        )


def _identity(existing: Meta | None, half_life_days: float | None) -> dict[str, Value]:
    if existing:
        return {name: existing.fields[name] for name in IDENTITY}
    return {
        "format": FORMAT,
        "uuid": str(uuid.uuid4()),
        "salts": secrets.token_bytes(SALT_BYTES),
        "half_life": (half_life_days or DEFAULT_HALF_LIFE_DAYS) * DAY,
    }


def _create(identity: dict[str, Value], changes: list[Transaction]) -> None:
    for change in changes:
        if change.meta:
            continue
        if change.read("EXISTS", *change.keys.types):
            raise MumdError(
                f"The namespace {change.keys.namespace} has keys but has lost {change.keys.meta}: "
                "restore a full backup into another --namespace."
            )
        for name, value in identity.items():
            change.set(name, value)


def _check_half_life(meta: Meta, days: float) -> None:
    stored = float(meta.fields["half_life"])
    if stored != days * DAY:
        raise MumdError(
            f"These profiles decay with --half-life-days {stored / DAY:g}, which cannot change: "
            "leave the setting out, or use another --namespace."
        )


def prepare_servers(store: Store) -> None:
    warnings = {}
    for primary in store.deployment.primaries():
        with store.deployment.connection(primary) as connection:
            _check_server(info := server_info(connection), store.name)
            if info.get("aof_enabled") == "0":
                warnings["redis_keeps_no_log"] = "set appendonly yes to survive its restart"
            try:
                load_functions(connection)
            except Forbidden:
                warnings["read_functions_missing"] = (
                    "the server forbids FUNCTION LOAD, so FCALL_RO cannot read profiles; all else works"
                )
    for event, advice in warnings.items():
        structlog.get_logger().warning(event, advice=advice)


def _check_server(info: dict[str, str], name: str) -> None:
    if int(info["redis_version"].split(".")[0]) < 7:
        raise MumdError(f"{name} is version {info['redis_version']}, and mumd needs 7.0 or later.")
    # The volatile policies evict only keys with an expiry, and no persistent key has one.
    if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
        raise MumdError(
            f"{name} has maxmemory-policy {policy}, which would evict profiles: set it to noeviction."
        )
