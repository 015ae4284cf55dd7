"""Forgets users, and lets idle users and old records expire."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from mumd.errors import MumdError
from mumd.settings.loop import SnapshotSettings
from mumd.state.checkpoint import buffers, outbox
from mumd.state.checkpoint.sweep import change_users, sweep
from mumd.state.profiles import names
from mumd.state.profiles.codec import Sums
from mumd.state.profiles.keys import HEADS, PROFILES, TOMBSTONES, UNSWEPT
from mumd.state.profiles.names import Claim
from mumd.state.profiles.notices import USER_MARK
from mumd.state.profiles.pages import Pages
from mumd.state.profiles.routing import Routing, write_in_steps
from mumd.state.profiles.tombstones import tombstones_of
from mumd.state.profiles.update import ProfileUpdate
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta
from mumd.state.redis.replication import await_replicas
from mumd.state.redis.transaction import Transaction, transact
from mumd.state.snapshots.erasure import erase_from_copies
from mumd.state.snapshots.model_snapshots import folder_of
from mumd.state.snapshots.staging import exclusive
from mumd.state.stories import removal


@dataclass(frozen=True)
class Erasure:
    erased: dict[str, str | None]  # the handles, by id
    unknown: list[str]  # nothing was held of these, and they are barred all the same
    notes: list[str]  # what could not be reached
    is_safe: bool  # False if a failover could still undo it


def forget(store: Store, wanted: Sequence[str], snapshots: Path | None = None) -> Erasure:
    """Nobody is erased if a name fits several people. `snapshots` is mumd's own folder of backups."""
    if not Meta.read(store):
        raise MumdError(f"There is no namespace {store.keys.namespace} in {store.name}.")
    with exclusive(store):
        sweep(store)
        people = _People(store)
        users = {people.meant_by(name.encode(errors="replace").decode()): None for name in wanted}
        claims = {user: people.claims_of(user) for user in users}
        handles = {user: people.handles_owned(user) for user in users}

        def bar(changes: list[Transaction]) -> None:
            for change in changes:
                salt = change.meta.salts[0]
                marks = [mark for user in users for mark in tombstones_of(user.encode(), handles[user], salt)]
                write_in_steps(change, "SADD", TOMBSTONES, marks)
                write_in_steps(change, "SADD", UNSWEPT, [USER_MARK + user.encode() for user in users])

        transact(store, bar, when_full=True)
        sweep(store)
        unconfirmed = await_replicas(store)
        notes = [
            *_namesakes_left(store, claims),
            *_sinks(store),
            *unconfirmed,
            *erase_from_copies(store, snapshots or folder_of(store.folder, SnapshotSettings())),
        ]
    latest = {user: max(own).name for user, own in claims.items() if own}
    erased = {user: None if name == user else name for user, name in latest.items()}
    return Erasure(erased, [user for user in users if user not in erased], notes, not unconfirmed)


class _People:
    """Someone whose posts are waiting, or were skipped, is known only from the held posts."""

    def __init__(self, store: Store) -> None:
        self._store = store
        held = pl.concat([buffers.read_waiting(store), buffers.read_sample(store)])
        latest = held.group_by("user", name=pl.coalesce("handle", "user")).agg(
            pl.col("time").fill_nan(0).max()
        )
        self._by_user: defaultdict[str, list[Claim]] = defaultdict(list)
        self._by_name: defaultdict[bytes, list[Claim]] = defaultdict(list)
        for user, name, time in latest.iter_rows():
            self._by_user[user].append(claim := Claim(int(time), user, name))
            self._by_name[name.encode().lower()].append(claim)

    def claims_of(self, user: str) -> list[Claim]:
        return names.claims_of(Routing.reading(self._store, [user.encode()])) + self._by_user[user]

    def _owners(self, name: str) -> list[Claim]:
        [claims] = names.claims_on(self._store, [name.encode()])
        return names.owners(name, claims + self._by_name[name.encode().lower()])

    def meant_by(self, name: str) -> str:
        if self.claims_of(name):
            return name
        if len(owners := self._owners(name.removeprefix("@"))) > 1:
            listed = ", ".join(f"{claim.user} (@{claim.name})" for claim in owners)
            raise MumdError(f"{name} fits several people, so nobody was erased: {listed}. Give an id.")
        return owners[0].user if owners else name.removeprefix("@")

    def handles_owned(self, user: str) -> list[bytes]:
        """A handle that has passed to someone else is theirs."""
        used = {claim.name for claim in self.claims_of(user)} - {user}
        return [
            name.encode()
            for name in used
            if any(user == own.user or name == own.user for own in self._owners(name))
        ]


def _namesakes_left(store: Store, claims: dict[str, list[Claim]]) -> list[str]:
    """Files with ids and files with handles alone give one person two profiles, and nothing links them."""
    spellings = list({claim.name.encode() for own in claims.values() for claim in own})
    nameless = {claim.name.lower() for own in claims.values() for claim in own if claim.name == claim.user}
    others = {
        other.user: other.name
        for found in names.claims_on(store, spellings)
        for other in found
        if other.user == other.name or other.name.lower() in nameless
    }
    return [
        f"{user} also goes by the name {name}, and was kept. If it is the same person, forget it too."
        for user, name in others.items()
    ]


def _sinks(store: Store) -> list[str]:
    files, streams = (
        [name for name, position in outbox.read_sinks(store).items() if bool(position) == is_file]
        for is_file in (True, False)
    )
    notes = [f"The id stays in Redis until a worker has sent its tombstone to {name}." for name in streams]
    return notes + ["Files written with --assignments were not changed."] * bool(files)


def expire_idle(store: Store, before: float) -> Iterator[None]:
    """Remove the users whose latest post is before this time. It yields after each step."""

    def expire(authors: ProfileUpdate, _: Meta) -> None:
        idle = np.flatnonzero(authors.sums.latest < before)
        authors.erase(idle, expired=True)
        for change, rows in authors.routing.split(idle):
            change.add("notices:expired_user", len(rows))

    for shard in store.shards:
        for page in shard.scan(shard.keys[PROFILES]):
            idle = np.flatnonzero(Sums.unpack(page[1::2]).latest < before)
            change_users(store, [page[2 * row] for row in idle.tolist()], expire)
            yield


def drop_history(store: Store, before: float, slack: float) -> Iterator[None]:
    """Drop the records from before this time, of users who have one that is older by `slack` seconds."""

    def drop(authors: ProfileUpdate, meta: Meta) -> None:
        authors.drop_history(authors.routing.everyone, before)
        for change, _ in authors.routing.split(authors.routing.everyone):
            change.set("history_from", max(before, meta.number("history_from") or 0))

    for shard in store.shards:
        for page in shard.scan(shard.keys[HEADS], count=500):
            routing = Routing.reading(store, page[::2])
            oldest = Pages(routing, page[1::2]).headers["oldest"]
            change_users(store, routing.ids(np.flatnonzero((oldest > 0) & (oldest < before - slack))), drop)
            yield
    removal.expire(store, before)
