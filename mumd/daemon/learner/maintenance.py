"""The learner's work on the stored state: groups, erasure, expiry and snapshots."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import structlog

from mumd.daemon.committer import Committer
from mumd.daemon.job import Job
from mumd.daemon.learner.regrouping import regroup
from mumd.daemon.timer import Timer
from mumd.errors import MumdError
from mumd.state.checkpoint.writer import FencingToken
from mumd.state.profiles import erasure
from mumd.state.snapshots import model_snapshots

_REGROUP_POSTS = 200_000  # at most so many between fits; fewer while the stream is young
_REGROUP_SECONDS = 600  # on a live stream
_SWEEP_SECONDS = 60
_EXPIRY_SECONDS = 0.5


class Maintenance:
    """They run between commits, so that a replay does them at the same posts every time."""

    def __init__(self, job: Job, committer: Committer, scored: int) -> None:
        self._job, self._committer = job, committer
        self._posts = self._grouped = self._saved = scored
        self._regrouping, self._sweeping = Timer(_REGROUP_SECONDS), Timer(_SWEEP_SECONDS)
        self._expiring, self._expiry_cursor = Timer(_EXPIRY_SECONDS), b"0"
        self._saving, self._saver = Timer(job.snapshots.snapshot_every), ThreadPoolExecutor(1, "snapshots")

    def count(self, posts: int) -> None:
        self._posts += posts

    def tend(self, token: FencingToken) -> None:
        job, ungrouped = self._job, self._posts - self._grouped
        overdue = job.source.live and self._regrouping.due()
        if ungrouped and (overdue or ungrouped >= min(2 * self._grouped, _REGROUP_POSTS)):
            self._regroup(token)
        if self._sweeping.due():
            self._committer.then(partial(erasure.sweep, job.store))
        if job.loop.expire_days and self._expiring.due():
            self._committer.then(self._expire)
        if self._saving.due() and self._has_unsaved_model():
            self._saver.submit(self._save)

    def finish(self, token: FencingToken) -> None:
        if self._posts > self._grouped:
            self._regroup(token)
        self._committer.settle()
        erasure.sweep(self._job.store)
        if self._job.loop.expire_days and not self._job.source.live:
            self._expiry_cursor = b"0"
            self._expire()
            while self._expiry_cursor != b"0":
                self._expire()
        if self._has_unsaved_model():
            self._saver.submit(self._save)

    def close(self) -> None:
        self._saver.shutdown()

    def _regroup(self, token: FencingToken) -> None:
        self._grouped = self._posts
        self._regrouping.restart()
        self._committer.then(partial(regroup, self._job.store, self._job.model, token))

    def _expire(self) -> None:
        if days := self._job.loop.expire_days:
            self._expiry_cursor = erasure.expire_idle(self._job.store, days, self._expiry_cursor)

    def _has_unsaved_model(self) -> bool:
        saved, self._saved = self._saved, self._posts
        return bool(self._job.snapshots.snapshot_every) and self._posts > saved

    def _save(self) -> None:
        """Redis holds the same model, so a failure here is no reason to stop."""
        job = self._job
        try:
            model_snapshots.save_periodic(job.store, job.snapshots)
            job.metrics.snapshot_saved = time.time()
        except (MumdError, OSError) as error:
            job.metrics.snapshot_failures += 1
            structlog.get_logger().error("snapshot_failed", cause=str(error))
