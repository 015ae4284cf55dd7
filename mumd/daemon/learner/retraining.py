"""Takes a retraining from the held sample to the swap, without stopping the loop."""

from concurrent.futures import Future, ThreadPoolExecutor, wait

import polars as pl

from mumd.daemon.learner.trainer import Trainer
from mumd.daemon.prefetcher import IDLE_SECONDS, Tokenised
from mumd.model.model import Model, Texts
from mumd.model.parts import Part
from mumd.state.checkpoint import buffers
from mumd.state.redis.client import Store


class Retraining:
    def __init__(self, store: Store) -> None:
        self._store, self._trainer = store, Trainer()
        self._thread = ThreadPoolExecutor(1, "retraining")
        self._sample: Future[Texts] | None = None
        self._result: Future[Part | None] | None = None
        self.waiting = pl.Series(dtype=pl.Int64)  # the `order` of the waiting posts that it last read

    @property
    def under_way(self) -> bool:
        return self._sample is not None

    def begin(self) -> None:
        self._trainer.start()
        self._sample = self._thread.submit(self._read)

    def _read(self) -> Texts:
        sample, waiting = buffers.read_sample(self._store), buffers.read_waiting(self._store)
        self.waiting = waiting["order"]
        return Tokenised.of(pl.concat([sample, waiting.select(sample.columns)])).texts

    def dispatch(self, model: Model) -> bool:
        """True once the sample has been read and the trainer has its job."""
        if self._sample and self._sample.done() and not self._result:
            job = model.retraining_job(self._sample.result())
            self._result = self._thread.submit(self._trainer.train, job)
        return self._result is not None

    def deliver(self, model: Model) -> bool:
        """True once the model has been given the result."""
        if not (self._sample and self._result and self._result.done()):
            return False
        model.adopt(self._result.result(), self._sample.result())
        self._sample = self._result = None
        return True

    def wait_a_moment(self) -> None:
        if self._result:
            wait([self._result], IDLE_SECONDS)
        elif self._sample:
            wait([self._sample], IDLE_SECONDS)

    def close(self) -> None:
        self._trainer.close()
        self._thread.shutdown(cancel_futures=True)
        self._trainer.close()  # in case a job began meanwhile
