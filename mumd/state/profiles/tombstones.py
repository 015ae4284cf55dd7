"""Hashes of the users who were forgotten or who deleted their accounts, so that nothing brings them back."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence

import msgspec
import numpy as np

from mumd.arrays import Ints, Mask
from mumd.state.profiles.keys import CLOSED, TOMBSTONES
from mumd.state.profiles.routing import Routing
from mumd.state.redis.transaction import Transaction, read_each

# Tombstones bar an id, a name that stands in for an id, or a handle beside any id.
_AS_ID, _AS_HANDLE = b"\0id:", b"\0handle:"


class AccountStatus(msgspec.Struct, array_like=True):
    """The latest notice of one kind about an account."""

    holds: bool
    time: float | None

    def is_after(self, time: float | None) -> bool:
        return self.time is not None and time is not None and self.time > time


decode_status = msgspec.json.Decoder(AccountStatus).decode


def hashed(words: Iterable[bytes], salt: bytes = b"") -> list[bytes]:
    return [hashlib.blake2b(word, key=salt, digest_size=16).digest() for word in words]


def tombstones_of(user: bytes, handles: Collection[bytes], salt: bytes) -> list[bytes]:
    """Someone who has no handle may be known by a handle alone, so their id is barred as one too."""
    names = [name.lower() for name in handles or [user] if not name.isdigit()]
    kinds = (_AS_ID,) if handles else (_AS_ID, _AS_HANDLE)
    return hashed([user, *(kind + name for name in names for kind in kinds)], salt)


def are_barred(
    routing: Routing,
    salts: Sequence[bytes],
    rows: Ints,
    handles: Sequence[bytes | None] | None = None,
    just_closed: Mapping[bytes, bool] | None = None,
) -> Mask:
    """Which of these users are erased. With `handles`, also those who only share a name with one who is."""
    barred, users = np.zeros(len(rows), np.bool_), routing.ids(rows)
    if routing.has(CLOSED):
        barred[:] = [
            bool(value) and decode_status(value).holds
            for value in routing.read([CLOSED], rows, hashed(users))[0]
        ]
    if just_closed:
        barred[:] = list(map(just_closed.get, users, barred.tolist()))
    if routing.has(TOMBSTONES):
        words = list(enumerate(users))
        if handles is not None:
            names = [(at, user.lower().removeprefix(b"@")) for at, user in words if not user.isdigit()]
            words += [(at, name) for at, name in names if name != users[at]]
            words += [(at, _AS_ID + name) for at, name in names]
            words += [(at, _AS_HANDLE + handle.lower()) for at, handle in enumerate(handles) if handle]
        indices = np.array([at for at, _ in words], np.int64)
        for salt in salts:
            found = routing.read([TOMBSTONES], rows[indices], hashed((word for _, word in words), salt))[0]
            barred[indices[np.flatnonzero(found)]] = True
    return barred


def erased_among(change: Transaction, names: Iterable[bytes], exactly: bool = False) -> set[bytes]:
    """Those that are an erased user's id or, unless `exactly`, their handle. Any shard can tell."""
    distinct = list(set(names))
    routing = Routing(distinct, np.zeros(len(distinct), np.int64), [change], read_each)
    barred = are_barred(routing, change.meta.salts, routing.everyone, None if exactly else ())
    return set(routing.ids(np.flatnonzero(barred)))


def anyone_is_erased(change: Transaction) -> bool:
    return bool(change.read("EXISTS", change.keys[TOMBSTONES], change.keys[CLOSED]))
