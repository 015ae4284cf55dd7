"""A live source that a test feeds by hand, and a worker that follows it on a thread."""

import queue
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import polars as pl

from mumd.daemon.job import Job
from mumd.daemon.service import work
from mumd.records import POST_SCHEMA, Batch, OffsetUpdate
from mumd.settings.loop import LoopSettings
from mumd.settings.model import ModelSettings
from tests.helpers import open_store, wait_until


class Feed:
    live = True

    def __init__(self, name):
        self.name, self.log, self.bell = name, [], queue.SimpleQueue()

    def send(self, posts, size=500):
        posts = posts.with_columns(pl.col("time").str.to_datetime(time_zone="UTC"), handle=None)
        self.log += posts.select(list(POST_SCHEMA)).cast(POST_SCHEMA).iter_slices(size)
        self.bell.put(None)

    def batches(self, positions):
        at = positions(self.name).get(self.name)
        while True:
            if int(at or 0) < len(self.log):
                move = OffsetUpdate(self.name, at, str(int(at or 0) + 1))
                yield Batch(self.log[int(at or 0)], [move])
                at = move.after
            else:
                with suppress(queue.Empty):
                    self.bell.get(timeout=0.05)
                yield Batch()

    def committed(self, offsets):
        pass

    def close(self):
        pass


@contextmanager
def worker(place, name="feed", loop=None, **model):
    """Yields the running job; its source is a Feed."""
    with open_store(place) as store, ThreadPoolExecutor(1) as thread:
        job = Job(Feed(name), store, ModelSettings(**model), LoopSettings(**loop or {}))
        running = thread.submit(work, job)
        try:
            wait_until(lambda: job.metrics.connected or running.done())
            yield job
        finally:
            job.stop.set()
            running.result()
