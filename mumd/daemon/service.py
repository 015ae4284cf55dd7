"""Keeps the loop running through refusals and outages."""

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
from mumd.state.functions.library import copy_catalogue
from mumd.state.models.codebook import adopt_codebook
from mumd.state.redis.connection import CannotPersist, OutOfMemory, ReadOnly
from mumd.state.redis.meta import Meta
from mumd.state.redis.namespace import prepare

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 2.0  # seconds
_MOST_REFUSALS = 20  # in a row, in a replay
_LONGEST_OUTAGE = 600  # seconds that a replay waits for Redis


def work(job: Job) -> None:
    """Run until the input ends or `job.stop` is set."""
    # The loop's own threads use the cores; BLAS's would only fight them.
    with closing(job.source), threadpool_limits(1, "blas"):
        failures, refusals, failing_since = 0, 0, time.monotonic()
        codebook = job.model.codebook
        while not job.stop.is_set():
            commits, started = job.metrics.commits, time.monotonic()
            try:
                _prepare(job)
                if codebook:  # only once: a reload must not undo a later `mumd codebook set`
                    adopt_codebook(job.store, codebook)
                    codebook = None
                with ExitStack() as resources:
                    Loop(job, resources).run()
                copy_catalogue(job.store)
                return
            except (Refused, Unavailable) as fault:
                was_well = job.metrics.commits > commits or time.monotonic() - started > 60
                failures = 0 if was_well else failures + 1
                refusals = 0 if was_well else refusals + isinstance(fault, Refused)
                failing_since = time.monotonic() if was_well else failing_since
                if not job.source.live:
                    _give_up_if_hopeless(job, fault, refusals, time.monotonic() - failing_since)
                _note(job, fault)
            gc.collect()  # the abandoned loop holds a whole model, in cycles
            job.stop.wait(min(_FIRST_PAUSE * 2 ** min(failures, 10), _LONGEST_PAUSE))


def _prepare(job: Job) -> None:
    if job.model.vectors and not job.vectors and not Meta.read(job.store).count("epoch"):
        job.vectors = read_vectors(job.model.vectors)
    prepare(job.store, job.loop.half_life_days)


def _give_up_if_hopeless(job: Job, fault: Refused | Unavailable, refusals: int, seconds: float) -> None:
    """A replay waits for a server to come back, but not for one that is full, or was the wrong one."""
    if isinstance(fault, Refused):
        if refusals >= _MOST_REFUSALS:
            raise fault
    elif (
        isinstance(fault, OutOfMemory | CannotPersist)
        or (isinstance(fault, ReadOnly) and not job.metrics.commits)
        or not job.store.deployment.was_reached
        or seconds > _LONGEST_OUTAGE
    ):
        raise MumdError(f"{fault} Nothing is lost: the same command resumes.") from None


def _note(job: Job, fault: Refused | Unavailable) -> None:
    metrics, log = job.metrics, structlog.get_logger()
    metrics.beat = time.monotonic()
    if isinstance(fault, Refused):
        metrics.refusals += 1
        log.info("reloading", cause=str(fault))
    else:
        metrics.outages += metrics.connected
        metrics.connected = metrics.learner = False
        log.warning("waiting", cause=str(fault))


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
