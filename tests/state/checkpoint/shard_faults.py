"""Breaks connections at any step of a commit or an erasure, and takes single shards back in time."""

import random
from collections import Counter
from contextlib import contextmanager, nullcontext
from unittest import mock

import redis

from mumd.errors import Refused, Unavailable
from mumd.state.checkpoint.recovery import KnownTombstones
from mumd.state.checkpoint.sweep import sweep
from mumd.state.profiles import erasure, lookup
from mumd.state.redis.connection import Connection
from mumd.state.redis.namespace import prepare
from tests.helpers import open_store
from tests.state.checkpoint.simulation import Reference, Worker, random_events

_COPY = """for _, key in ipairs(redis.call('KEYS', ARGV[2] .. '*')) do redis.call('DEL', key) end
for _, key in ipairs(redis.call('KEYS', ARGV[1] .. '*')) do
  if string.sub(key, -5) ~= ':lock' then redis.call('COPY', key, ARGV[2] .. string.sub(key, #ARGV[1] + 1)) end
end"""


def copy_keys(client, source, target):
    """Put the keys under one prefix in the place of those under another."""
    client.eval(_COPY, 0, source, target)


class Stream:
    """A sink that remembers what it was sent."""

    name, position = "stream", 0

    def __init__(self):
        self.sent, self.erased = set(), set()

    def rewind(self, position):
        pass

    def send(self, posts):
        self.sent.update(posts[["user", "id"]].iter_rows())

    def erase(self, users):
        self.erased.update(users)


class Saboteur:
    def __init__(self, store, client, dice):
        self._prefixes, self._client = [shard.keys.prefix for shard in store.shards], client
        self._dice, self._send = dice, Connection.send
        self._saved, self.faults = None, Counter()
        self._longest, self._steps, self._failing = Counter(), 0, None

    @contextmanager
    def during(self, operation, chance):
        """With this chance, one of the operation's round trips goes wrong."""
        self._steps = 0
        self._failing = (
            self._dice.randrange(self._longest[operation] or 20) if self._dice.random() < chance else None
        )
        yield
        self._longest[operation] = self._steps

    def send(self, connection, commands):
        kind = (
            self._dice.choice(["before", "after", "rollback", "rollback"])
            if self._steps == self._failing
            else None
        )
        self._steps += 1
        if kind == "rollback" and not self.roll_back():
            kind = None
        elif kind in ("before", "after"):
            self.faults[kind] += 1
        if kind in (None, "after"):
            self._send(connection, commands)
        if kind == "after":
            connection.receive(len(commands))
        if kind:
            raise Unavailable("The connection broke.")

    def roll_back(self):
        """One call saves a shard, as its replica has it. The next, which returns True, puts that back."""
        saved, self._saved = self._saved, None if self._saved else self._dice.choice(self._prefixes)
        copy_keys(self._client, *(("replica:", saved) if saved else (self._saved, "replica:")))
        self.faults["rollback"] += bool(saved)
        return bool(saved)

    def expire_locks(self, namespace):
        self._client.delete(f"{namespace}:maintenance", *(prefix + "lock" for prefix in self._prefixes))


def run(url, seed, shards=3, events=200):
    """One stream from start to end. Returns the faults that it met, by kind."""
    dice, stream, reference, sink = random.Random(seed), random_events(seed, events), Reference(), Stream()
    for event in stream:
        reference.take(event)
    unforgotten, worker, tombstones = (
        dice.sample(sorted({event.user for event in stream if event.user}), 2),
        None,
        KnownTombstones(),
    )
    with (
        open_store({"redis": url, "namespace": f"faults-{seed}", "shards": shards}) as store,
        redis.Redis.from_url(url) as client,
    ):
        prepare(store)
        saboteur, is_done = Saboteur(store, client, dice), False
        with (
            mock.patch.object(Connection, "send", lambda *both: saboteur.send(*both)),
            mock.patch.object(erasure, "erase_from_copies", return_value=[]),
        ):
            while not is_done:
                try:
                    with saboteur.during("start", 0.3) if not worker else nullcontext():
                        worker = worker or Worker(store, tombstones, [sink])
                    at = int(worker.position or 0)
                    if unforgotten and (at == len(stream) or dice.random() < 0.05):
                        with saboteur.during("forget", 0.6):
                            erasure.forget(store, unforgotten[-1:])
                        reference.forget(unforgotten.pop())
                    elif at < len(stream):
                        with saboteur.during("commit", 0.75):
                            worker.take(stream[at : at + dice.randint(1, 40)])
                    is_done = at == len(stream) and not unforgotten
                except (Refused, Unavailable):
                    saboteur.expire_locks(store.namespace)
                    worker, tombstones = None, dice.choice([tombstones, KnownTombstones()])
        # The last loss comes while the stream is idle, so only the worker's own check can notice it.
        saboteur.roll_back()
        try:
            worker.writer.tend()
        except Refused:
            worker = Worker(store, tombstones, [sink])
            worker.take(stream[int(worker.position or 0) :])
        sweep(store)
        Worker(store, tombstones, [sink])
        reference.assert_matches(store)
        assert lookup.totals(store).read == reference.read
        assert sink.sent >= {(user, post.id) for user, posts in reference.visible().items() for post in posts}
        assert sink.erased >= reference.forgotten
        client.flushall()
    return saboteur.faults
