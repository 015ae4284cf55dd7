"""A worker that is not the learner: it scores with the model that the learner publishes."""

from mumd.daemon.committer import Committer
from mumd.daemon.job import Job
from mumd.daemon.prefetcher import Tokenised
from mumd.daemon.timer import Timer
from mumd.model.model import Model
from mumd.state.checkpoint import buffers
from mumd.state.checkpoint.writer import Checkpoint, FencingToken
from mumd.state.models.storage import StoredModel, read_model

_REFRESH_SECONDS = 5.0  # a new story reaches other workers this late; loading the model is not free
_PATIENCE_SECONDS = 5.0  # for the first model, after each batch; the learner may need more posts


def model_of(stored: StoredModel, job: Job) -> Model | None:
    job.metrics.model_born = stored.meta.number("model_born")
    if not stored.epoch:
        return None
    now, next_story = stored.meta.number("clock"), stored.meta.count("next_story")
    return Model.load(stored.parts, stored.register, job.model, now, next_story)


class Follower:
    def __init__(self, job: Job, committer: Committer, uuid: str) -> None:
        self._job, self._committer, self._stored = job, committer, read_model(job.store)
        self.token = FencingToken(uuid, self._stored.epoch, None)
        self.model = model_of(self._stored, job)
        self._refresh = Timer(_REFRESH_SECONDS)

    def take(self, change: Checkpoint, fresh: Tokenised | None) -> None:
        if self.model and fresh:
            change.scores, change.stories = self.model.score(fresh.texts)
            self.model.prune()
        self._committer.commit(change)
        if fresh and not self.model:
            self._await_first_model()

    def _await_first_model(self) -> None:
        """Once the learner has enough posts, a backlog is better left at the source than in Redis."""
        job, giving_up = self._job, Timer(_PATIENCE_SECONDS)
        self._committer.settle()
        while not self.model and buffers.count_waiting(job.store) >= job.model.warm_up:
            if giving_up.due() or job.stop.wait(0.1):
                return
            self._reload()

    def tend(self) -> None:
        if self._refresh.due():
            self._reload()

    def _reload(self) -> None:
        known, self._stored = self._stored, read_model(self._job.store, self._stored)
        if self._stored.meta.counts("version") != known.meta.counts("version"):
            self.model = model_of(self._stored, self._job)
            self.token = self.token._replace(epoch=self._stored.epoch)

    def finish(self, input_ended: bool) -> None:
        """A follower holds nothing that is not committed."""
