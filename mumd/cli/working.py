"""What surrounds the loop in every command that runs it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mumd.daemon.job import Job


@contextmanager
def working(job: "Job") -> Iterator[None]:
    from mumd.cli.progress import showing_progress
    from mumd.daemon.service import stopping_on_signals
    from mumd.logs import configure_logs

    configure_logs()
    with stopping_on_signals(job.stop), showing_progress(job.vitals):
        yield
