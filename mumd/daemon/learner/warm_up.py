"""Decides when the waiting posts are enough, and trains the first model on them."""

import time

import structlog

from mumd.daemon.job import Job
from mumd.daemon.prefetcher import Tokenised
from mumd.errors import TooLittleText
from mumd.model.model import Model
from mumd.state.models.codebook import read_codebook
from mumd.state.models.storage import read_model

_FEWEST_FOR_A_SLOW_STREAM = 1000  # posts; topics from fewer would mislead the first profiles


class WarmUp:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._wanted = job.model.warm_up
        self._deadline = time.monotonic() + 60 * job.loop.warm_up_minutes
        self._fewest = _FEWEST_FOR_A_SLOW_STREAM

    def is_over(self, waiting: int) -> bool:
        return waiting >= self._wanted or (waiting >= self._fewest and time.monotonic() > self._deadline)

    def train(self, waiting: Tokenised) -> Model | None:
        """On exactly the posts wanted, so that the batch size plays no part; failing that, on all."""
        job, log = self._job, structlog.get_logger()
        log.info("warming_up", posts=min(len(waiting), self._wanted))
        # If the home shard has lost an earlier first model, the others' profiles still use its ids.
        stored, codebook = read_model(job.store), read_codebook(job.store)
        taken = stored.register, stored.meta.count("next_story")
        for count in sorted({min(len(waiting), self._wanted), len(waiting)}):
            try:
                model = Model.warm_up(waiting.texts[:count], job.model, job.vectors, codebook, *taken)
            except TooLittleText as cause:
                job.too_little_text = str(cause)
            else:
                job.too_little_text = None
                return model
        log.warning("too_little_text", cause=job.too_little_text, waiting=len(waiting))
        self._wanted = self._fewest = 2 * len(waiting)
        return None
