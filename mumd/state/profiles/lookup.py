"""Reads stored profiles and records. Hidden users are left out of everything."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mumd.arrays import Floats, Ints
from mumd.state.checkpoint.keys import WAITING
from mumd.state.profiles import names as handles
from mumd.state.profiles.codec import Sums
from mumd.state.profiles.keys import HEADS, PROFILES, REGULARS
from mumd.state.profiles.pages import Pages, Records, is_post, taken, times_of, weights_of
from mumd.state.profiles.routing import Routing
from mumd.state.redis.client import STEP, Store, as_dict
from mumd.state.redis.meta import Meta

_PAGE_USERS = 10_000
_FEWEST_REGULARS = 20  # below this, thin profiles are better than none

Page = tuple[list[str], list[bytes]]  # ids, and their packed profiles


def find(store: Store, names: Sequence[str]) -> tuple[list[int], list[str], list[bytes]]:
    """Which of the names are known, their ids and their profiles. An id wins over a handle."""
    users = [name.encode(errors="replace") for name in names]
    values = store.read_fields(PROFILES, users)
    if missing := [row for row, value in enumerate(values) if value is None]:
        bare = [users[row].removeprefix(b"@") for row in missing]
        for row, name, claims in zip(missing, bare, handles.claims_on(store, bare), strict=True):
            owners = handles.owners(name.decode(), claims)
            users[row] = owners[0].user.encode() if owners else name
        for row, value in zip(missing, store.read_fields(PROFILES, [users[r] for r in missing]), strict=True):
            values[row] = value
    known = [row for row, value in enumerate(values) if value]
    return known, [users[row].decode() for row in known], [value for value in values if value]


def exactly(store: Store, users: Sequence[str]) -> Page:
    """Those of the ids that have a profile."""
    values = store.read_fields(PROFILES, [user.encode() for user in users])
    return list(itertools.compress(users, values)), [value for value in values if value]


def handles_of(store: Store, users: Sequence[str]) -> dict[str, str | None]:
    """It leaves out the ids that have no profile."""
    known, values = exactly(store, users)
    return dict(zip(known, Sums.unpack(values).handles, strict=True))


def sample(store: Store, count: int) -> Page:
    """A fair sample of the users who have several posts."""
    starts = range(0, count, STEP)
    replies = store.ask_all(
        lambda keys: [("ZRANGE", keys[REGULARS], at, at + STEP - 1, "WITHSCORES") for at in starts]
    )
    ranks = {user: float(rank) for steps in replies for step in steps for user, rank in as_dict(step).items()}
    users = [user.decode() for user in sorted(ranks, key=ranks.__getitem__)]
    if len(users) < _FEWEST_REGULARS:
        users = sorted({*users, *next(pages(store), ([], []))[0][:STEP]})
    return exactly(store, users[:count])


def pages(store: Store) -> Iterator[Page]:
    """Every profile, some thousands at a time."""
    gathered: dict[bytes, bytes] = {}
    for page in itertools.chain(*(shard.scan(shard.keys[PROFILES]) for shard in store.shards), [None]):
        gathered.update(as_dict(page or []))
        if len(gathered) >= _PAGE_USERS or (gathered and page is None):
            users = sorted(gathered)  # so that a small state always comes out in the same order
            yield [user.decode() for user in users], list(map(gathered.pop, users))


class History(NamedTuple):
    """Counted posts."""

    rows: Ints  # each one's user
    times: Floats  # NaN if it has no date
    topics: Ints  # posts × 3, strongest first; -1 for none
    weights: Floats  # posts × 3


def history(
    store: Store, users: Sequence[str], since: float | None = None, until: float | None = None
) -> History:
    """The posts from `since` up to but not including `until`. Undated ones are in no period."""
    ids = [user.encode() for user in users]
    rows, records = read_records(store, ids)
    times, is_shown = times_of(records), np.array(list(map(bool, store.read_fields(PROFILES, ids))), np.bool_)
    kept = is_post(records) & is_shown[rows]
    if since is not None:
        kept &= times >= since
    if until is not None:
        kept &= times < until
    return History(rows[kept], times[kept], *weights_of(taken(records, kept)))


def read_records(store: Store, users: list[bytes]) -> tuple[Ints, Records]:
    """All these users' records and marks, and the user of each."""
    routing = Routing.reading(store, users)
    while True:
        stored = Pages(routing, store.read_fields(HEADS, users))
        stored.load_all(routing.everyone)
        if stored.is_current():
            return stored.rows, stored.records


@dataclass(frozen=True)
class StateTotals:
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


def totals(store: Store) -> StateTotals:
    replies = store.ask_all(
        lambda keys: [
            ("MULTI",),
            ("HGETALL", keys.meta),
            ("HLEN", keys[WAITING]),
            ("HLEN", keys[PROFILES]),
            ("EXEC",),
        ]
    )
    fields, waiting, users = zip(*(own[-1] for own in replies), strict=True)
    metas = [Meta(reply, store) for reply in fields]
    parts = [np.frombuffer(meta.fields.get("volumes", b""), "<f8") for meta in metas]
    volumes = np.zeros(max(map(len, parts)))
    for part in parts:
        volumes[: len(part)] += part
    sequence, read, scored = (
        sum(meta.count(name) for meta in metas) for name in ("sequence", "read", "scored")
    )
    skipped, notices = (
        sum((meta.counts(name) for meta in metas), Counter[str]()) for name in ("skipped", "notices")
    )
    updated, history_from = (
        max((meta.number(name) or 0.0 for meta in metas if name in meta.fields), default=None)
        for name in ("updated", "history_from")
    )
    uuid = metas[0].text("uuid")
    return StateTotals(
        uuid,
        sequence,
        sum(users),
        sum(waiting),
        read,
        scored,
        skipped,
        notices,
        updated,
        volumes,
        history_from,
    )
