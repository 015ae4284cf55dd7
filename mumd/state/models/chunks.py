"""Keeps a large part of the model in chunks, so that neither storing nor reading it holds Redis for long.

The first chunk is under the part's name. The meta hash lists the fields of any others.
"""

import secrets

from mumd.errors import MumdError
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction

CHUNK_BYTES = 2 << 20


def store_part(change: Transaction, name: str, packed: bytes) -> None:
    """The later chunks go ahead under fresh names, and count for nothing unless the transaction commits."""
    key, token = change.keys.model, secrets.token_hex(6)
    later = {f"{name}/{token}/{start}": start for start in range(CHUNK_BYTES, len(packed), CHUNK_BYTES)}
    if later or _later_fields(change.meta, name):
        # Also those that a writer left behind when it died.
        outdated = [field for field in change.read("HKEYS", key) if field.startswith(f"{name}/".encode())]
        change.write_each("HDEL", key, outdated)
        change.set(f"pieces:{name}", " ".join(later))
    for field, start in later.items():
        change.connection.ask(("HSET", key, field, packed[start : start + CHUNK_BYTES]))
    change.write("HSET", key, name, packed[:CHUNK_BYTES])


def whole_part(store: Store, meta: Meta, name: str, first: bytes) -> bytes | None:
    """`meta` and `first` are of one moment. None if the part has been replaced since."""
    fields = _later_fields(meta, name)
    later = [store.one("HGET", store.keys.model, field) for field in fields]
    if None not in later:
        return b"".join([first, *later])
    if _later_fields(Meta.read(store), name) == fields:
        raise MumdError(f"{store.name} has lost a chunk of the model: restore a snapshot.")
    return None


def _later_fields(meta: Meta, name: str) -> list[str]:
    return meta.text(f"pieces:{name}").split()
