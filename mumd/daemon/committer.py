"""Commits checkpoints in order on a thread of their own, while the next batch is scored."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

import structlog

from mumd.consumers.source import Source
from mumd.daemon.monitoring.metrics import Metrics
from mumd.state.checkpoint.writer import Checkpoint, CheckpointWriter

_BEHIND = 2  # tasks that may be on their way


class Committer:
    """After a fault nothing more is committed, and the loop meets the fault at its next call."""

    def __init__(self, writer: CheckpointWriter, source: Source, metrics: Metrics) -> None:
        self._writer, self._source, self._metrics = writer, source, metrics
        self._thread = ThreadPoolExecutor(1, "committer")
        self._pending: deque[Future[None]] = deque()
        self._broken = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._thread.shutdown(cancel_futures=True)

    def commit(self, checkpoint: Checkpoint) -> None:
        self.then(lambda: self._commit(checkpoint))

    def then(self, task: Callable[[], None]) -> None:
        """Run a task once all earlier ones are stored."""
        self._pending.append(self._thread.submit(self._guarded, task))
        self.settle(_BEHIND)

    def settle(self, leaving: int = 0) -> None:
        """Wait until no more than so many tasks are left, and raise the fault of any that failed."""
        while self._pending and (len(self._pending) > leaving or self._pending[0].done()):
            self._pending.popleft().result()

    def check(self) -> None:
        self.settle(_BEHIND)

    def _guarded(self, task: Callable[[], None]) -> None:
        if not self._broken:
            self._broken = True
            task()
            self._broken = False

    def _commit(self, checkpoint: Checkpoint) -> None:
        metrics, started = self._metrics, time.monotonic()
        tally = self._writer.commit(checkpoint)
        if batch := checkpoint.batch:
            metrics.notices.update(batch.notices)
            if batch.offsets:
                self._source.committed(batch.offsets)
        if tally.skipped["too_old"] and not metrics.skipped["too_old"]:
            structlog.get_logger().warning(
                "too_old",
                cause="posts are skipped because the records that could show them to be new were dropped "
                "by --history-days, or date from before the upgrade",
            )
        metrics.commits += 1
        metrics.commit_seconds += time.monotonic() - started
        metrics.read += tally.read
        metrics.scored += tally.scored
        metrics.skipped += tally.skipped
        if tally.read:
            metrics.last_commit = time.monotonic()
        for event in checkpoint.publication.events if checkpoint.publication else ():
            metrics.events[event.kind] += 1
            if event.kind in ("swap", "swap_refused", "retraining_failed"):  # the others quote words of posts
                structlog.get_logger().info(event.kind, detail=event.detail)
