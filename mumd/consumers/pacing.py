"""Releases batches by their posts' own clock."""

import threading
import time
from collections.abc import Generator, Iterable

import numpy as np

from mumd.consumers.source import Batch

# Positions move a batch at a time, so a paced source should cut batches this small.
PACED_BATCH_SIZE = 20


def paced(
    batches: Iterable[Batch], speed: float, stop: threading.Event | None = None
) -> Generator[Batch, None, None]:
    """Run the stream `speed` times faster than it happened, until `stop` is set.

    A batch is due at the median of its times, so one wild date neither stalls nor rushes the stream.
    """
    stop = stop or threading.Event()
    origin: tuple[float, float] | None = None
    for batch in batches:
        times = batch.posts["time"].drop_nulls().dt.epoch("ms").to_numpy() / 1000
        times = np.sort(times[times <= time.time()])
        if len(times):
            middle = float(times[len(times) // 2])
            origin = origin or (time.monotonic(), middle)
            stop.wait(max(0.0, origin[0] + (middle - origin[1]) / speed - time.monotonic()))
        yield batch
