"""The loop: source, tokens, scores, one commit. It runs until the input ends, a stop or a fault."""

import time
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial

import numpy as np
import structlog

from mumd.consumers.pacing import paced
from mumd.consumers.source import Batch
from mumd.daemon.arrivals import Arrivals, Tokenised
from mumd.daemon.assignments import Assignments
from mumd.daemon.committer import Committer
from mumd.daemon.every import Every
from mumd.daemon.follower import Follower
from mumd.daemon.job import Job
from mumd.daemon.learner import Learner
from mumd.state.commit import Change, Ledger, read_positions
from mumd.state.lease import Presence
from mumd.state.meta import Meta
from mumd.state.seen import Seen


class Loop:
    """Everything here is loaded from Redis when it is made, and thrown away after any fault."""

    def __init__(self, job: Job, resources: ExitStack) -> None:
        self._job, self._resources, self._vitals = job, resources, job.vitals
        store, journal = job.store, None
        self._presence = resources.enter_context(Presence(store, lambda: (job.vitals.read, job.vitals.lag)))
        self._uuid = Meta.read(store).text("uuid")
        self._seen = Seen()
        self._seen.load(store)
        if job.loop.assignments:
            journal = resources.enter_context(closing(Assignments(job.loop.assignments, store))).record
        ledger = Ledger(store, self._seen, not job.model.frozen, journal)
        self._committer = resources.enter_context(Committer(ledger, job.source, job.vitals))
        self._role: Learner | Follower = self._as_learner() or Follower(job, self._committer, self._uuid)
        self._candidacy = Every(1.0)

    def run(self) -> None:
        job = self._job
        batches = job.source.batches(partial(read_positions, job.store))
        if job.speed:
            batches = paced(batches, job.speed, job.stop)
        with Arrivals(batches, job.stop, job.source.live) as arrivals:
            self._tend()
            for arrival in arrivals:
                if arrival:
                    self._take(*arrival)
                self._tend()
        self._seek_the_lease()
        self._role.finish(input_ended=not job.source.live and not job.stop.is_set())
        self._committer.settle()
        if arrivals.fault:
            raise arrivals.fault

    def _take(self, batch: Batch, tokenised: Tokenised | None) -> None:
        vitals, skipped = self._vitals, batch.skipped
        vitals.connected, vitals.lag, vitals.progress = True, batch.lag, batch.progress or vitals.progress
        if tokenised and not (new := self._seen.claim(tokenised.posts["key"].to_numpy())).all():
            skipped = skipped + Counter(repeat=int(np.count_nonzero(~new)))
            tokenised = tokenised[np.flatnonzero(new)]
        if tokenised or batch.moves or skipped or batch.rejects or batch.notices:
            change = Change(
                self._role.belief,
                tokenised.posts if tokenised else None,
                moves=batch.moves,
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
        self._vitals.beat = time.monotonic()
        if self._role.model and not self._vitals.first_model:
            self._vitals.first_model = (time.monotonic(), self._vitals.read)

    def _seek_the_lease(self) -> None:
        if isinstance(self._role, Follower):
            self._role = self._as_learner() or self._role

    def _as_learner(self) -> Learner | None:
        self._vitals.learner = self._presence.claim_lease()
        if not self._vitals.learner:
            return None
        if self._job.source.live:
            structlog.get_logger().info("became_learner", worker=self._presence.id)
        self._committer.settle()
        learner = Learner(self._job, self._committer, self._uuid, self._presence.id)
        return self._resources.enter_context(closing(learner))
