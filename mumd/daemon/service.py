"""Keeps the loop running through refusals and, on a live source, through outages."""

import gc
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import scipy.linalg  # noqa: F401 - loads SciPy's own BLAS now, so that the limit below covers it
import structlog
from threadpoolctl import threadpool_limits

from mumd.consumers.vectors import read_vectors
from mumd.daemon.job import Job
from mumd.daemon.loop import Loop
from mumd.errors import MumdError, Refused, Unavailable
from mumd.state.redis.meta import Meta
from mumd.state.redis.namespace import prepare

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0  # seconds
_MOST_REFUSALS = 20  # in a row, in a replay


def work(job: Job) -> None:
    """Run until the input ends or `job.stop` is set."""
    # The loop's own threads use the cores; BLAS's would only fight them.
    with closing(job.source), threadpool_limits(1, "blas"):
        failures = 0
        while not job.stop.is_set():
            commits, started = job.metrics.commits, time.monotonic()
            try:
                _attempt(job)
                return
            except (Refused, Unavailable) as fault:
                was_well = job.metrics.commits > commits or time.monotonic() - started > 60
                failures = 0 if was_well else failures + 1
                _note(job, fault, failures)
            gc.collect()  # the abandoned loop holds a whole model, in cycles
            job.stop.wait(min(_FIRST_PAUSE * 2 ** min(failures, 10), _LONGEST_PAUSE))


def _attempt(job: Job) -> None:
    if job.model.vectors and not job.vectors and not Meta.read(job.store).count("epoch"):
        job.vectors = read_vectors(job.model.vectors)
    prepare(job.store, job.loop.half_life_days)
    with ExitStack() as resources:
        Loop(job, resources).run()


def _note(job: Job, fault: Refused | Unavailable, failures: int) -> None:
    metrics, log = job.metrics, structlog.get_logger()
    metrics.beat = time.monotonic()
    if isinstance(fault, Refused):
        if not job.source.live and failures >= _MOST_REFUSALS:
            raise fault
        metrics.refusals += 1
        log.info("reloading", cause=str(fault))
    elif job.source.live:
        metrics.outages += metrics.connected
        metrics.connected = metrics.learner = False
        log.warning("waiting", cause=str(fault))
    else:
        raise MumdError(f"{fault} Nothing is lost: the same command resumes.") from None


@contextmanager
def stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM asks for a last commit. A second ends the process, which is safe too."""
    signals = (signal.SIGINT, signal.SIGTERM)

    def ask_to_stop(*_: object) -> None:
        asked.append(time.monotonic())
        # A terminal and a wrapper such as `uv run` may both pass on one Ctrl-C.
        if asked[-1] - asked[0] > 0.5:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.raise_signal(signal.SIGTERM)
        threading.Thread(target=stop.set).start()  # the main thread may hold the event's lock

    asked: list[float] = []
    before = [signal.signal(number, ask_to_stop) for number in signals]
    try:
        yield
    finally:
        for number, handler in zip(signals, before, strict=True):
            signal.signal(number, handler)
