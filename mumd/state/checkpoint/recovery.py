"""Puts back what a failover has lost and no source can give again: tombstones, and the ids in use."""

from collections import defaultdict
from collections.abc import Collection
from functools import partial

from mumd.state.checkpoint.sweep import sweep
from mumd.state.profiles.keys import TOMBSTONES, UNSWEPT
from mumd.state.profiles.notices import RESCAN_MARK
from mumd.state.profiles.routing import write_in_steps
from mumd.state.redis.client import Shard, Store, as_dict
from mumd.state.redis.keys import TOPICS
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction, transact


def read_tombstones(shard: Shard) -> set[bytes]:
    return {mark for page in shard.scan(shard.keys[TOMBSTONES], "SSCAN") for mark in page}


def add_tombstones(store: Store, shard: Shard, marks: Collection[bytes]) -> None:
    """They are only hashes, so the next sweep must look at all of the shard's users."""

    def add(changes: list[Transaction]) -> None:
        write_in_steps(changes[0], "SADD", TOMBSTONES, list(marks))
        changes[0].write("SADD", shard.keys[UNSWEPT], RESCAN_MARK)

    transact(store, add, [shard], when_full=True)


class KnownTombstones:
    """Each shard has them all. So has each worker, since a single shard has no other copy."""

    def __init__(self) -> None:
        self._by_salt: defaultdict[bytes, set[bytes]] = defaultdict(set)
        self.count = 0

    def reconcile(self, store: Store) -> None:
        stored = [read_tombstones(shard) for shard in store.shards]
        known = self._by_salt[Meta.read(store).salts[0]]
        known.update(*stored)
        self.count = len(known)
        if lacking := [
            (shard, known - own) for shard, own in zip(store.shards, stored, strict=True) if known - own
        ]:
            for shard, marks in lacking:
                add_tombstones(store, shard, marks)
            sweep(store)

    def check(self, store: Store) -> None:
        if any(count != self.count for [count] in store.ask_all(lambda keys: [("SCARD", keys[TOMBSTONES])])):
            self.reconcile(store)


def reconcile_model(store: Store) -> None:
    """Give every shard the topic and story ids that any has, and the home shard's epoch."""
    if len(store.shards) == 1:
        return
    replies = store.ask_all(
        lambda keys: [("HGETALL", keys[TOPICS]), ("HMGET", keys.meta, "next_story", "epoch")]
    )
    topics = {id: topic for stored, _ in reversed(replies) for id, topic in as_dict(stored).items()}
    next_story, epoch = max(int(story or 0) for _, (story, _) in replies), int(replies[0][1][1] or 0)

    def reconcile(changes: list[Transaction]) -> None:
        for change in changes:
            missing = topics.keys() - set(change.read("HKEYS", change.keys[TOPICS]))
            change.write_fields(change.keys[TOPICS], {id: topics[id] for id in missing})
            change.add("next_story", max(next_story - change.meta.count("next_story"), 0))
            if change.shard.number:
                change.add("epoch", epoch - change.meta.count("epoch"))
            else:
                change.add("catalogue", bool(missing))

    transact(store, reconcile)


def fence(store: Store, learner: str) -> None:
    """Keep an earlier learner out of every shard, then gather the ids that it has given out."""
    transact(store, partial(_name_learner, learner), store.shards[1:])
    reconcile_model(store)


def _name_learner(learner: str, changes: list[Transaction]) -> None:
    for change in changes:
        change.set("learner", learner)
