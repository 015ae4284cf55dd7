"""The dead letters: the latest records that could not be read."""

from collections.abc import Iterator, Sequence

import msgspec

from mumd.records import Reject
from mumd.state.redis.client import Store
from mumd.state.redis.transaction import Transaction

KEPT = 10_000
_PAGE = 500

decode = msgspec.msgpack.Decoder(Reject).decode


def keep(change: Transaction, rejects: Sequence[Reject]) -> None:
    if rejects:
        change.write("RPUSH", change.keys.rejects, *(_encode(reject) for reject in rejects[-KEPT:]))
        change.write("LTRIM", change.keys.rejects, -KEPT, -1)


def _encode(reject: Reject) -> bytes:
    # A file's name need not be valid Unicode.
    return msgspec.msgpack.encode(reject._replace(source=reject.source.encode(errors="replace").decode()))


def stored(store: Store) -> Iterator[bytes]:
    for start in range(0, store.one("LLEN", store.keys.rejects), _PAGE):
        yield from store.one("LRANGE", store.keys.rejects, start, start + _PAGE - 1)
