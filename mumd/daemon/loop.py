"""The loop: source, tokens, scores, one commit. It runs until the input ends, a stop or a fault."""

import time
from contextlib import ExitStack, closing

import structlog

from mumd.consumers.pacing import paced
from mumd.daemon.committer import Committer
from mumd.daemon.follower import Follower
from mumd.daemon.job import Job
from mumd.daemon.learner.learner import Learner
from mumd.daemon.prefetcher import Prefetcher, Tokenised
from mumd.daemon.timer import Timer
from mumd.records import Batch
from mumd.sinks.assignments import Assignments
from mumd.state.checkpoint.recovery import fence
from mumd.state.checkpoint.writer import CheckpointWriter
from mumd.state.redis.lease import Presence


class Loop:
    """Everything here is loaded from Redis when it is made, and thrown away after any fault."""

    def __init__(self, job: Job, resources: ExitStack) -> None:
        self._job, self._resources, self._metrics = job, resources, job.metrics
        store, sinks = job.store, list(job.sinks)
        self._presence = resources.enter_context(Presence(store, lambda: (job.metrics.read, job.metrics.lag)))
        if job.loop.assignments:
            sinks.append(resources.enter_context(closing(Assignments(job.loop.assignments, store))))
        self._writer = CheckpointWriter(store, job.tombstones, not job.model.frozen, sinks)
        self._committer = resources.enter_context(Committer(self._writer, job.source, job.metrics))
        self._role = self._as_learner() or Follower(job, self._committer, self._writer.uuid)
        self._each_second = Timer(1.0)

    def run(self) -> None:
        job = self._job
        batches = job.source.batches(self._writer.positions.read)
        if job.speed:
            batches = paced(batches, job.speed, job.stop)
        with Prefetcher(batches, job.stop, job.source.live) as prefetcher:
            self._tend()
            for prefetched in prefetcher:
                if prefetched:
                    self._take(*prefetched)
                self._tend()
        self._seek_the_lease()
        self._role.finish(input_ended=not job.source.live and not job.stop.is_set())
        self._committer.then(self._writer.tend)
        self._committer.settle()
        if prefetcher.fault:
            raise prefetcher.fault

    def _take(self, batch: Batch, tokenised: Tokenised | None) -> None:
        metrics = self._metrics
        metrics.connected, metrics.lag, metrics.progress = True, batch.lag, batch.progress or metrics.progress
        if tokenised or batch.offsets or batch.skipped or batch.rejects or batch.notices or batch.changes:
            checkpoint, fresh = self._writer.begin(
                self._role.token, batch, tokenised.posts if tokenised else None
            )
            if tokenised and len(fresh) < len(tokenised):
                tokenised = tokenised[fresh] if len(fresh) else None
            self._role.take(checkpoint, tokenised)

    def _tend(self) -> None:
        self._committer.check()
        if self._each_second.due():
            self._committer.then(self._writer.tend)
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
        fence(self._job.store, self._presence.id)
        learner = Learner(self._job, self._committer, self._writer.uuid, self._presence.id)
        return self._resources.enter_context(closing(learner))
