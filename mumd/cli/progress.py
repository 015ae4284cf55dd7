"""Shows how a replay is going: a bar on a terminal, a log line now and then elsewhere."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mumd.daemon.monitoring.metrics import Metrics


@contextmanager
def showing_progress(metrics: Metrics) -> Iterator[None]:
    with (_bar if sys.stderr.isatty() else _log)(metrics) as (show, seconds):
        done = threading.Event()

        def watch() -> None:
            while not done.wait(seconds):
                show()

        watcher = threading.Thread(target=watch, name="progress", daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()


def _rate(metrics: Metrics) -> int:
    since, read_then = metrics.first_model or (0.0, metrics.read)
    return round((metrics.read - read_then) / (time.monotonic() - since))


@contextmanager
def _log(metrics: Metrics) -> Iterator[tuple[Callable[[], None], float]]:
    import structlog

    def show() -> None:
        structlog.get_logger().info(
            "progress", read=metrics.read, posts_per_s=_rate(metrics), lag=metrics.lag
        )

    yield show, 30.0


@contextmanager
def _bar(metrics: Metrics) -> Iterator[tuple[Callable[[], None], float]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = ("{task.description:<10}", BarColumn(), TaskProgressColumn(), "{task.fields[figures]}")
    console = Console(stderr=True)
    with Progress(
        *columns, TimeRemainingColumn(), console=console, auto_refresh=False, transient=True
    ) as bar:
        task = bar.add_task("reading", total=None, figures="")

        def show() -> None:
            bar.update(
                task,
                description="training"
                if metrics.training
                else "scoring"
                if metrics.first_model
                else "warming up",
                total=None if metrics.progress is None else 1,
                completed=metrics.progress,
                figures=f"{metrics.read:,} posts, {_rate(metrics):,} a second",
                refresh=True,
            )

        yield show, 0.25
