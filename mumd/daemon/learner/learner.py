"""The one worker that trains the model, learns from every batch and publishes what it has learned."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl
import structlog

from mumd.daemon.committer import Committer
from mumd.daemon.follower import model_of
from mumd.daemon.job import Job
from mumd.daemon.learner.maintenance import Maintenance
from mumd.daemon.learner.retraining import Retraining
from mumd.daemon.learner.warm_up import WarmUp
from mumd.daemon.prefetcher import IDLE_SECONDS, Tokenised
from mumd.daemon.timer import Timer
from mumd.model.model import Model
from mumd.state.checkpoint import buffers
from mumd.state.checkpoint.writer import Checkpoint, FencingToken
from mumd.state.models.storage import read_model

_CHECKPOINT_SECONDS = 2.0  # labels and stories are published this often
# On a live stream, a post waits for a retraining no longer than the learner has been running, within these.
_LEAST_PATIENCE, _MOST_PATIENCE = 5.0, 600.0
_FEWEST_WAITING = 20  # posts; word2vec could learn nothing from fewer


class Learner:
    def __init__(self, job: Job, committer: Committer, uuid: str, worker: str) -> None:
        stored = read_model(job.store)
        self._job, self._committer, self._store = job, committer, job.store
        self.token = FencingToken(uuid, stored.epoch, worker)
        self.model = model_of(stored, job)
        self._warm_up, self._retraining = WarmUp(job), Retraining(job.store)
        self._maintenance = Maintenance(job, committer, stored.meta.count("scored"))
        self._checkpoints, self._followers = Timer(_CHECKPOINT_SECONDS), Timer(IDLE_SECONDS)
        self._started, self._patience = time.monotonic(), Timer(_LEAST_PATIENCE)
        self._swap_at = 0
        self._unpublished = False
        self._is_warming_up = True

    def take(self, change: Checkpoint, fresh: Tokenised | None) -> None:
        if self.model and fresh:
            change.scores, change.stories = self.model.learn(fresh.texts)
            self._maintenance.count(len(fresh))
            self._commit(self.model, change, everything=False)
        else:
            self._committer.commit(change)

    def _commit(self, model: Model, change: Checkpoint, everything: bool) -> None:
        change.publication = model.publish(everything)
        self._unpublished = not everything
        self._committer.commit(change)
        self.token = self.token._replace(epoch=self.token.epoch + change.publication.new_epoch)
        model.prune()

    def _publish(self, model: Model) -> None:
        self._commit(model, Checkpoint(self.token), everything=True)
        self._checkpoints.restart()

    def tend(self) -> None:
        if self._is_warming_up:
            self._end_warm_up(whatever_there_is=False)
        if self.model:
            self._learn_from_followers(self.model)
            if self._job.source.live and not self._retraining.under_way and self._patience.due():
                uptime = time.monotonic() - self._started
                self._patience = Timer(min(max(uptime, _LEAST_PATIENCE), _MOST_PATIENCE))
                self._end_waiting(self.model)
            self._retrain(self.model)
            if self._checkpoints.due() and self._unpublished:
                self._publish(self.model)
        self._maintenance.tend(self.token)

    def finish(self, input_ended: bool) -> None:
        if input_ended and self._is_warming_up:
            self._end_warm_up(whatever_there_is=True)
        if input_ended and self.model:
            self._swap_at = 0  # or inputs shorter than the delay would never bring a new embedding
            self._retrain(self.model)
            self._end_waiting(self.model)
        if self.model and self._unpublished:
            self._publish(self.model)
        self._maintenance.finish(self.token)

    def close(self) -> None:
        self._retraining.close()
        self._maintenance.close()

    def _end_warm_up(self, whatever_there_is: bool) -> None:
        job = self._job
        self._committer.settle()
        count = job.metrics.waiting = buffers.count_waiting(self._store)
        if not self.model and not (count and (whatever_there_is or self._warm_up.is_over(count))):
            return
        if not self.model and not job.stop.is_set():
            with self._training():
                self.model = self._warm_up.train(Tokenised.of(buffers.read_waiting(self._store)))
            if self.model:
                self._publish(self.model)  # from here on, no other worker can add to the warm-up
                self._committer.settle()
                structlog.get_logger().info("first_model", topics=len(self.model.topics.register()))
        if self.model:
            waiting = buffers.read_waiting(self._store).filter(pl.col("story").is_null())
            for batch in self._batches_of(waiting):
                self.take(Checkpoint(self.token, batch.posts, were_waiting=True), batch)
            if len(waiting):  # the model was trained on these, so later posts will fit it less well
                self.model.tracker.note_swap()
            self._committer.settle()
            self._is_warming_up, job.metrics.waiting = False, 0

    def _batches_of(self, posts: pl.DataFrame) -> Iterator[Tokenised]:
        return map(Tokenised.of, posts.iter_slices(self._job.loop.batch_size))

    def _end_waiting(self, model: Model) -> None:
        """The posts that wait can wait no longer: they get a retraining now, if it could help them."""
        self._committer.settle()
        count = buffers.count_waiting(self._store)
        if count >= _FEWEST_WAITING and model.topics.retrains:
            self._begin_retraining(model, f"{count:,} posts of unknown words are waiting")
            self._swap_at = 0
            self._retrain(model)
        elif count:
            self._release(model, None)

    def _release(self, model: Model, trained_on: pl.Series | None) -> None:
        """Credits the waiting posts. One that came after the retraining began may wait for the next."""
        self._committer.settle()
        for batch in self._batches_of(buffers.read_waiting(self._store)):
            late = np.zeros(len(batch), np.bool_)
            if trained_on is not None:
                late = ~np.isin(batch.posts["order"].to_numpy(), trained_on.to_numpy())
            change = Checkpoint(self.token, batch.posts, were_waiting=True)
            change.scores = model.release(batch.texts, may_wait=late)
            change.stories = batch.posts["story"].to_numpy()
            self._commit(model, change, everything=False)

    def _learn_from_followers(self, model: Model) -> None:
        if self._followers.due() and (posts := buffers.take_forwarded(self._store)) is not None:
            model.learn(Tokenised.of(posts).texts)
            self._maintenance.count(len(posts))
            self._commit(model, Checkpoint(self.token), everything=False)

    def _retrain(self, model: Model) -> None:
        """A replay samples and swaps at fixed posts, waiting if need be, so that every run is the same."""
        retraining = self._retraining
        if not retraining.under_way:
            if not (reason := model.topics.retraining_due()):
                return
            self._begin_retraining(model, reason)
        is_time = self._await(retraining.dispatch, model) and model.topics.posts >= self._swap_at
        if is_time and self._await(retraining.deliver, model):
            self._publish(model)
            self._release(model, retraining.waiting)

    def _begin_retraining(self, model: Model, reason: str) -> None:
        structlog.get_logger().info("retraining", reason=reason)
        self._publish(model)
        self._committer.settle()
        self._retraining.begin()
        self._swap_at = 0 if self._job.source.live else model.swap_point()

    def _await(self, step: Callable[[Model], bool], model: Model) -> bool:
        """Whether the step is done. A live stream does not wait for it."""
        with self._training():
            while not step(model):
                if self._job.source.live or self._job.stop.is_set():
                    return False
                self._retraining.wait_a_moment()
        return True

    @contextmanager
    def _training(self) -> Iterator[None]:
        self._job.metrics.training = True
        try:
            yield
        finally:
            self._job.metrics.training = False
