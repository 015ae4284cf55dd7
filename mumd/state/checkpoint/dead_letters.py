"""The dead letters: the latest records that could not be read."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from mumd.records import Reject
from mumd.state.checkpoint.keys import REJECTS
from mumd.state.profiles.tombstones import anyone_is_erased, erased_among
from mumd.state.redis.client import Store
from mumd.state.redis.transaction import Transaction, transact

KEPT = 10_000
_PAGE = 200
# A record that could not be read has no fields, so any word, cell or quoted string in it may be a name.
_NAMES = [
    re.compile(pattern) for pattern in (rb"\w+", rb"""[^\s"',;|{}\[\]\\]+""", rb"""[^\t\r\n"',;|\\]+""")
]

decode = msgspec.msgpack.Decoder(Reject).decode


def keep(change: Transaction, rejects: Sequence[Reject]) -> None:
    """A record that names an erased user is kept without its content."""
    if rejects := rejects[-KEPT:]:
        pairs = zip(rejects, _name_the_erased(change, rejects), strict=True)
        letters = (
            _encode(one._replace(record=b"", detail="names an erased user") if erased else one)
            for one, erased in pairs
        )
        change.write("RPUSH", change.keys[REJECTS], *letters)
        change.write("LTRIM", change.keys[REJECTS], -KEPT, -1)


def _name_the_erased(change: Transaction, rejects: Sequence[Reject]) -> list[bool]:
    if not anyone_is_erased(change):
        return [False] * len(rejects)
    names = [{name.strip() for pattern in _NAMES for name in pattern.findall(one.record)} for one in rejects]
    erased = erased_among(change, itertools.chain.from_iterable(names))
    return [not erased.isdisjoint(own) for own in names]


def _encode(reject: Reject) -> bytes:
    # A file's name need not be valid Unicode.
    return msgspec.msgpack.encode(reject._replace(source=reject.source.encode(errors="replace").decode()))


def stored(store: Store) -> Iterator[bytes]:
    for start in range(0, store.one("LLEN", store.keys[REJECTS]), _PAGE):
        yield from store.one("LRANGE", store.keys[REJECTS], start, start + _PAGE - 1)


def drop_erased(store: Store) -> None:
    def drop_some(page: list[bytes], changes: list[Transaction]) -> None:
        for letter in itertools.compress(page, _name_the_erased(changes[0], list(map(decode, page)))):
            changes[0].write("LREM", store.keys[REJECTS], 0, letter)

    # Read from the end, since new letters push the old ones towards the start.
    ends = range(store.one("LLEN", store.keys[REJECTS]), 0, -_PAGE)
    for page in [store.one("LRANGE", store.keys[REJECTS], max(end - _PAGE, 0), end - 1) for end in ends]:
        transact(store, partial(drop_some, page), [store.home], when_full=True)
