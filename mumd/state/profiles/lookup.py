"""Reads stored profiles by id or handle, or walks through them all."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mumd.arrays import Floats
from mumd.state.profiles.codec import Sums
from mumd.state.redis.client import STEP, Store, as_dict, field_reads
from mumd.state.redis.meta import Meta

_PAGE_USERS = 10_000
_FEWEST_REGULARS = 20  # below this, thin profiles are better than none

Page = tuple[list[str], list[bytes]]  # ids, and their packed profiles


def _fields(store: Store, key: str, fields: Sequence[bytes]) -> list[bytes | None]:
    return [value for page in store.ask(*field_reads(key, fields)) for value in page]


def find(store: Store, names: Sequence[str]) -> tuple[list[int], list[str], list[bytes]]:
    """Which of the names are known, their ids and their profiles. An exact id wins over a handle."""
    users = [name.encode(errors="replace") for name in names]
    values = _fields(store, store.keys.profiles, users)
    if missing := [row for row, value in enumerate(values) if value is None]:
        bare = [users[row].removeprefix(b"@") for row in missing]
        owners = _fields(store, store.keys.handles, [name.lower() for name in bare])
        guesses = [guess for o, name in zip(owners, bare, strict=True) for guess in (name.lower(), o or name)]
        for index, value in enumerate(_fields(store, store.keys.profiles, guesses)):
            if value:
                users[missing[index // 2]], values[missing[index // 2]] = guesses[index], value
    known = [row for row, value in enumerate(values) if value]
    return known, [users[row].decode() for row in known], [value for value in values if value]


def exactly(store: Store, users: Sequence[str]) -> Page:
    """Those of the ids that have a profile."""
    values = _fields(store, store.keys.profiles, [user.encode() for user in users])
    return list(itertools.compress(users, values)), [value for value in values if value]


def handles_of(store: Store, users: Sequence[str]) -> dict[str, str | None]:
    """It leaves out the ids that have no profile."""
    known, values = exactly(store, users)
    return dict(zip(known, Sums.unpack(values).handles, strict=True))


def sample(store: Store, count: int) -> Page:
    """A fair sample of the users who have several posts."""
    steps = (store.one("ZRANGE", store.keys.regulars, at, at + STEP - 1) for at in range(0, count, STEP))
    users = list(dict.fromkeys(user for step in steps for user in step))
    if len(users) < _FEWEST_REGULARS:
        users = sorted({*users, *next(store.scan(store.keys.profiles), [])[::2]})
    return exactly(store, [user.decode() for user in users[:count]])


def pages(store: Store) -> Iterator[Page]:
    """Every profile, some thousands at a time."""
    gathered: dict[bytes, bytes] = {}
    for page in itertools.chain(store.scan(store.keys.profiles), [None]):
        gathered.update(as_dict(page or []))
        if len(gathered) >= _PAGE_USERS or (gathered and page is None):
            users = sorted(gathered)  # so that a small state always comes out in the same order
            yield [user.decode() for user in users], list(map(gathered.pop, users))


@dataclass(frozen=True)
class Totals:
    """The counts of all the shards. Always, read = scored + waiting + skipped."""

    uuid: str
    sequence: int  # it changes whenever a profile does
    users: int
    waiting: int
    read: int
    scored: int
    skipped: Counter[str]
    notices: Counter[str]
    updated: float | None
    volumes: Floats  # the posts of each topic, by id
    history_from: float | None  # posts before this time may be in the sums but not in the history


def totals(store: Store) -> Totals:
    keys = store.keys
    reply, waiting, users = store.ask(
        ("MULTI",), ("HGETALL", keys.meta), ("HLEN", keys.waiting), ("HLEN", keys.profiles), ("EXEC",)
    )[-1]
    meta = Meta(reply, store)
    return Totals(
        meta.text("uuid"),
        meta.count("sequence"),
        users,
        waiting,
        meta.count("read"),
        meta.count("scored"),
        meta.counts("skipped"),
        meta.counts("notices"),
        meta.number("updated"),
        np.frombuffer(meta.fields.get("volumes", b""), "<f8"),
        meta.number("history_from"),
    )
