"""What the loop knows of its own health. It writes these fields; monitors only read them."""

import time
from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Metrics:
    """Counts are this process's, since it started. Times are from time.monotonic()."""

    beat: float = field(default_factory=time.monotonic)  # the loop's latest turn, busy, idle or backing off
    training: bool = False  # the loop is waiting for word2vec, so it is not expected to turn
    connected: bool = False  # Redis and the source both answer
    learner: bool = False
    model_born: float | None = None  # when the embedding was trained, in seconds since 1970
    read: int = 0
    scored: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    notices: Counter[str] = field(default_factory=Counter)
    events: Counter[str] = field(default_factory=Counter)  # by kind: drift, birth, swap and so on
    waiting: int = 0  # posts held for the first model, by all workers
    lag: int | None = None
    progress: float | None = None
    commits: int = 0
    commit_seconds: float = 0.0  # in all
    refusals: int = 0
    outages: int = 0
    snapshot_failures: int = 0
    snapshot_saved: float | None = None  # in seconds since 1970
    first_model: tuple[float, int] | None = None  # when the first batch met a model, and `read` then
    last_commit: float | None = None  # of a batch with posts
