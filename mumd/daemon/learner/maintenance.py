"""The learner's work on the stored state: groups, erasure, expiry and snapshots."""

import itertools
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import structlog

from mumd.daemon.committer import Committer
from mumd.daemon.job import Job
from mumd.daemon.learner.regrouping import regroup
from mumd.daemon.timer import Timer
from mumd.errors import MumdError
from mumd.state.checkpoint.sweep import sweep
from mumd.state.checkpoint.writer import FencingToken
from mumd.state.profiles import erasure
from mumd.state.redis.keys import DAY
from mumd.state.redis.meta import Meta
from mumd.state.snapshots import model_snapshots

_REGROUP_POSTS = 200_000  # at most so many between fits; fewer while the stream is young
_REGROUP_SECONDS = 600  # on a live stream
_LEAST_PAUSE = 2.0  # seconds between scans
_REPLAY_PAUSE = 60.0  # between sweeps; a replay also sweeps at fixed posts, so that its sample is repeatable
_SCANNING_SHARE = 0.05  # of the time, at most
_HISTORY_SLACK = 0.1  # of --history-days; it spares each scan the users who have only a few old records


class Scan:
    """Runs a task again and again on a thread of its own, with pauses that grow with its cost."""

    def __init__(self, task: Callable[[], None], pause: float) -> None:
        self._task, self._pause, self._thread = task, pause, ThreadPoolExecutor(1, "scan")
        self._running: Future[None] | None = None
        self._next = time.monotonic() + pause

    def tend(self) -> None:
        """Raises the fault of a run that failed."""
        if self._running and self._running.done():
            self.wait()
        if time.monotonic() >= self._next:
            self._next = math.inf
            self._running = self._thread.submit(self._run)

    def _run(self) -> None:
        started = time.monotonic()
        self._task()
        self._next = max(started + (time.monotonic() - started) / _SCANNING_SHARE, started + self._pause)

    def wait(self) -> None:
        running, self._running = self._running, None
        if running:
            running.result()

    def close(self) -> None:
        self._thread.shutdown()


class Maintenance:
    def __init__(self, job: Job, committer: Committer, scored: int) -> None:
        self._job, self._committer = job, committer
        self._posts = self._grouped = self._saved = scored
        self._regrouping, self._is_closing = Timer(_REGROUP_SECONDS), False
        self._scans = [
            Scan(partial(sweep, job.store), _LEAST_PAUSE if job.source.live else _REPLAY_PAUSE),
            Scan(partial(self._expire, _HISTORY_SLACK), _LEAST_PAUSE),
        ]
        self._saving, self._saver = Timer(job.snapshots.snapshot_every), ThreadPoolExecutor(1, "snapshots")

    def count(self, posts: int) -> None:
        self._posts += posts

    def tend(self, token: FencingToken) -> None:
        ungrouped = self._posts - self._grouped
        overdue = self._job.source.live and self._regrouping.due()
        if ungrouped and (overdue or ungrouped >= min(2 * self._grouped, _REGROUP_POSTS)):
            self._regroup(token)
        for scan in self._scans:
            scan.tend()
        if self._saving.due() and self._has_unsaved_model():
            self._saver.submit(self._save)

    def finish(self, token: FencingToken) -> None:
        self._committer.settle()
        self._is_closing = self._job.source.live
        for scan in self._scans:
            scan.wait()
        sweep(self._job.store)
        self._expire(slack=0)
        if self._posts > self._grouped:
            self._regroup(token)
            self._committer.settle()
        if self._has_unsaved_model():
            self._saver.submit(self._save)

    def close(self) -> None:
        self._is_closing = True
        for scan in self._scans:
            scan.close()
        self._saver.shutdown()

    def _regroup(self, token: FencingToken) -> None:
        """Between two commits, so that a replay does it at the same post every time."""
        self._grouped = self._posts
        self._regrouping.restart()
        if not self._job.source.live:
            self._committer.then(partial(sweep, self._job.store, search=False))
        self._committer.then(partial(regroup, self._job.store, self._job.model, token))

    def _expire(self, slack: float) -> None:
        store, idle, history = self._job.store, self._job.loop.expire_days, self._job.loop.history_days
        if (idle or history) and (clock := Meta.read(store).number("clock")):
            steps = itertools.chain(
                erasure.expire_idle(store, clock - idle * DAY) if idle else (),
                erasure.drop_history(store, clock - history * DAY, slack * history * DAY) if history else (),
            )
            for _ in steps:
                if self._is_closing:
                    return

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
