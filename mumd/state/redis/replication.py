"""Waits for replicas without WAIT, which some services forbid."""

import time

from mumd.state.redis.client import Store, server_info
from mumd.state.redis.deployment import Address

_PATIENCE_SECONDS = 3.0  # a replica reports its offset every second


def await_replicas(store: Store) -> list[str]:
    """Wait until a failover can no longer lose what is written. Returns a sentence for each primary whose
    replicas have not confirmed it."""
    store.deployment.invalidate()
    offsets = {primary: _offsets(store, primary)[0] for primary in store.deployment.primaries()}
    deadline, behind = time.monotonic() + _PATIENCE_SECONDS, []
    for primary, offset in offsets.items():
        expected = store.deployment.replica_count(primary)
        while len(reached := _offsets(store, primary)[1]) < expected or min(reached, default=offset) < offset:
            if time.monotonic() > deadline:
                where = store.name if isinstance(primary, int) else f"Redis at {primary[0]}:{primary[1]}"
                behind.append(f"A replica of {where} has not confirmed the latest writes.")
                break
            time.sleep(0.05)
    return behind


def _offsets(store: Store, primary: int | Address) -> tuple[int, list[int]]:
    """The replication offset of a primary, and of each replica that is connected to it."""
    with store.deployment.connection(primary) as connection:
        info = server_info(connection)
    replicas = (info.get(f"slave{number}", "") for number in range(int(info.get("connected_slaves", 0))))
    reached = [int(line.split("offset=")[1].split(",")[0]) for line in replicas if "offset=" in line]
    return int(info.get("master_repl_offset", 0)), reached
