"""The least that the loop does with a source: read a batch, check its offset updates, store them."""

import json
import time
from collections import Counter

import polars as pl

from mumd.consumers.kafka.positions import Position


def posts(numbers):
    return [json.dumps({"id": str(n), "user": f"u{n % 7}", "text": f"post é {n}"}).encode() for n in numbers]


class Follower:
    def __init__(self, source, stored):
        self.source, self.stored = source, stored
        self.batches = []
        self.drawn = self.source.batches(self._positions)

    def _positions(self, prefix):
        return {key: value for key, value in dict(self.stored).items() if key.startswith(prefix)}

    def restart(self):
        self.drawn.close()
        self.drawn = self.source.batches(self._positions)

    def store(self, batch):
        for key, before, after in batch.offsets:
            assert self.stored.get(key) == before, "Redis would refuse this commit"
            self.stored[key] = after
        self.batches.append(batch)

    def commit(self, batch):
        self.store(batch)
        self.source.committed(batch.offsets)

    def until(self, condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain, with {len(self.ids)} posts read"
            self.commit(next(self.drawn))
        return self

    def read(self, count):
        return self.until(lambda: len(self.ids) >= count).ids

    @property
    def claimed(self):
        return [key for key in self.stored if key.startswith("kafka:")]

    @property
    def ids(self):
        return [int(id) for batch in self.batches for id in batch.posts["id"].drop_nulls()]

    def offset(self, topic, partition=0):
        return Position.parse(self.stored[f"kafka:{topic}:{partition}"]).offset

    @property
    def posts(self):
        return pl.concat(batch.posts for batch in self.batches if len(batch.posts))

    @property
    def changes(self):
        return [change for batch in self.batches for change in batch.changes]

    @property
    def rejects(self):
        return [reject for batch in self.batches for reject in batch.rejects]

    @property
    def notices(self):
        return sum((batch.notices for batch in self.batches), Counter())

    def close(self):
        self.drawn.close()
        self.source.close()
