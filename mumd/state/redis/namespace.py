"""Makes a server and a namespace ready to be written."""

import secrets
import uuid
from importlib import resources

import structlog

from mumd.errors import MumdError
from mumd.state.redis.client import Store
from mumd.state.redis.keys import DAY, FORMAT
from mumd.state.redis.meta import SALT_BYTES, Meta
from mumd.state.redis.transaction import transaction

DEFAULT_HALF_LIFE_DAYS = 30.0


def prepare(store: Store, half_life_days: float | None = None) -> None:
    """Check the server, create the namespace if it is new, and load the function that reads profiles."""
    if store.server:
        store.server.start()
    _check_server(store)
    with transaction(store) as change:
        if not change.meta:
            if change.read("EXISTS", *store.keys.types):
                raise MumdError(
                    f"The namespace {store.keys.namespace} has keys but has lost {store.keys.meta}: "
                    "restore a full backup into another --namespace."
                )
            change.set("format", FORMAT)
            change.set("uuid", str(uuid.uuid4()))
            change.set("salts", secrets.token_bytes(SALT_BYTES))
            change.set("half_life", (half_life_days or DEFAULT_HALF_LIFE_DAYS) * DAY)
        elif half_life_days:
            _check_half_life(change.meta, half_life_days)
    store.one(
        "FUNCTION", "LOAD", "REPLACE", resources.files(__package__).joinpath("profile.lua").read_bytes()
    )


def _check_half_life(meta: Meta, days: float) -> None:
    stored = float(meta.fields["half_life"])
    if stored != days * DAY:
        raise MumdError(
            f"These profiles decay with --half-life-days {stored / DAY:g}, which cannot change: "
            "leave the setting out, or use another --namespace."
        )


def server_info(store: Store) -> dict[str, str]:
    lines = store.one("INFO").decode(errors="replace").splitlines()
    return dict(line.split(":", 1) for line in lines if ":" in line)


def _check_server(store: Store) -> None:
    info = server_info(store)
    if int(info["redis_version"].split(".")[0]) < 7:
        raise MumdError(f"{store.name} is version {info['redis_version']}, and mumd needs 7.0 or later.")
    # The volatile policies evict only keys with an expiry, and nothing lasting has one.
    if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
        raise MumdError(
            f"{store.name} has maxmemory-policy {policy}, which would evict profiles: set it to noeviction."
        )
    if info.get("aof_enabled") == "0":
        structlog.get_logger().warning(
            "redis_keeps_no_log", advice="set appendonly yes to survive its restart"
        )
