"""What surrounds the loop in every command that runs it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mumd.cli.output import complain
from mumd.settings.web import ServeSettings

if TYPE_CHECKING:
    from mumd.daemon.job import Job


def spare_the_cores() -> None:
    """Call it before polars is imported. Its threads would only fight the loop's own."""
    os.environ.setdefault("POLARS_MAX_THREADS", "1")


@contextmanager
def working(job: "Job", web: ServeSettings) -> Iterator[None]:
    """Logs, a clean stop on Ctrl-C, and the dashboard if it is asked for."""
    from mumd.daemon.service import stopping_on_signals
    from mumd.logs import configure_logs
    from mumd.web.server import serving

    configure_logs()
    with stopping_on_signals(job.stop), serving(job.store, web) as url:
        if url:
            complain(f"The dashboard is at {url}")
        yield
        if url and not job.stop.is_set():
            complain(f"Done. The dashboard stays at {url} until Ctrl-C.")
            job.stop.wait()
