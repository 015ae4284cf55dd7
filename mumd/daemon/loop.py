"""The loop: source, tokens, scores, one commit. It runs until the input ends, a stop or a fault."""

import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
import structlog

from mumd.consumers.pacing import paced
from mumd.consumers.source import Batch
from mumd.daemon.committer import Committer
from mumd.daemon.follower import Follower
from mumd.daemon.job import Job
from mumd.daemon.learner.learner import Learner
from mumd.daemon.prefetcher import Prefetcher, Tokenised
from mumd.daemon.timer import Timer
from mumd.sinks.assignments import Assignments
from mumd.state.checkpoint.seen import Seen
from mumd.state.checkpoint.writer import Checkpoint, CheckpointWriter, read_positions
from mumd.state.redis.lease import Presence
from mumd.state.redis.meta import Meta


class Loop:
    """Everything here is loaded from Redis when it is made, and thrown away after any fault."""

    def __init__(self, job: Job, resources: ExitStack) -> None:
        self._job, self._resources, self._metrics = job, resources, job.metrics
        store, journal = job.store, None
        self._presence = resources.enter_context(Presence(store, lambda: (job.metrics.read, job.metrics.lag)))
        self._uuid = Meta.read(store).text("uuid")
        self._seen = Seen()
        self._seen.load(store)
        if job.loop.assignments:
            journal = resources.enter_context(closing(Assignments(job.loop.assignments, store))).record
        writer = CheckpointWriter(store, self._seen, not job.model.frozen, journal)
        self._committer = resources.enter_context(Committer(writer, job.source, job.metrics))
        self._role: Learner | Follower = self._as_learner() or Follower(job, self._committer, self._uuid)
        self._candidacy = Timer(1.0)

    def run(self) -> None:
        job = self._job
        batches = job.source.batches(partial(read_positions, job.store))
        if job.speed:
            batches = paced(batches, job.speed, job.stop)
        with Prefetcher(batches, job.stop, job.source.live) as prefetcher:
            self._tend()
            for arrival in prefetcher:
                if arrival:
                    self._take(*arrival)
                self._tend()
        self._seek_the_lease()
        self._role.finish(input_ended=not job.source.live and not job.stop.is_set())
        self._committer.settle()
        if prefetcher.fault:
            raise prefetcher.fault

    def _take(self, batch: Batch, tokenised: Tokenised | None) -> None:
        metrics, skipped = self._metrics, batch.skipped
        metrics.connected, metrics.lag, metrics.progress = True, batch.lag, batch.progress or metrics.progress
        if tokenised and not (new := self._seen.claim(tokenised.posts["key"].to_numpy())).all():
            skipped = skipped + Counter(repeat=int(np.count_nonzero(~new)))
            tokenised = tokenised[np.flatnonzero(new)]
        if tokenised or batch.offsets or skipped or batch.rejects or batch.notices:
            change = Checkpoint(
                self._role.token,
                tokenised.posts if tokenised else None,
                offsets=batch.offsets,
                rejects=batch.rejects,
                skipped=skipped,
                notices=batch.notices,
                deleted_posts=batch.deleted_posts,
                deleted_users=batch.deleted_users,
            )
            self._role.take(change, tokenised)

    def _tend(self) -> None:
        self._committer.check()
        if self._candidacy.due():
            self._seek_the_lease()
        self._role.tend()
        self._metrics.beat = time.monotonic()
        if self._role.model and not self._metrics.first_model:
            self._metrics.first_model = (time.monotonic(), self._metrics.read)

    def _seek_the_lease(self) -> None:
        if isinstance(self._role, Follower):
            self._role = self._as_learner() or self._role

    def _as_learner(self) -> Learner | None:
        self._metrics.learner = self._presence.claim_lease()
        if not self._metrics.learner:
            return None
        if self._job.source.live:
            structlog.get_logger().info("became_learner", worker=self._presence.id)
        self._committer.settle()
        learner = Learner(self._job, self._committer, self._uuid, self._presence.id)
        return self._resources.enter_context(closing(learner))
