"""Keyed hashes of the users who were forgotten, so that nothing brings them back."""

import hashlib
from collections.abc import Sequence

import numpy as np

from mumd.arrays import Mask
from mumd.state.profiles.codec import Sums, unpad
from mumd.state.profiles.update import unindex_names
from mumd.state.redis.transaction import Transaction


def tombstones(users: Sequence[bytes], salt: bytes) -> list[bytes]:
    return [hashlib.blake2b(user, key=salt, digest_size=16).digest() for user in users]


def are_forgotten(change: Transaction, users: Sequence[bytes]) -> Mask:
    found = np.zeros(len(users), np.bool_)
    for salt in change.meta.salts if users else ():
        found |= np.array(
            change.read("SMISMEMBER", change.keys.tombstones, *tombstones(users, salt)), np.bool_
        )
    return found


def remove_profiles(change: Transaction, users: Sequence[bytes]) -> list[bytes]:
    """Remove these users from the profiles and their indexes. Returns the handles that they had."""
    tails = Sums.unpack(change.read_fields(change.keys.profiles, users)).tails
    unindex_names(change, dict(zip(users, tails, strict=True)))
    change.write_each("HDEL", change.keys.profiles, users)
    change.write_each("ZREM", change.keys.regulars, users)
    return [unpad(tail) for tail in tails if tail]


def bury(change: Transaction, users: Sequence[bytes]) -> None:
    """The quick half of forgetting. erasure.sweep clears the text that is held."""
    handles = remove_profiles(change, users)
    change.write_each("SADD", change.keys.tombstones, tombstones(users, change.meta.salts[0]))
    change.write_each(
        "SADD", change.keys.unswept, [b"u" + user for user in users] + [b"h" + name for name in handles]
    )
    change.add("forgotten", len(users))
