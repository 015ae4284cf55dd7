"""mumd replay"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from mumd.cli.app import AsJson, app, with_settings
from mumd.cli.output import complain, print_json, print_line
from mumd.cli.progress import showing_progress
from mumd.cli.stream import print_status
from mumd.cli.working import spare_the_cores, working
from mumd.settings.inputs import InputSettings
from mumd.settings.loop import LoopSettings, ReplaySettings, SnapshotSettings
from mumd.settings.model import ModelSettings
from mumd.settings.state import StateSettings
from mumd.settings.web import ServeSettings

if TYPE_CHECKING:
    from mumd.consumers.files.source import FileSource
    from mumd.daemon.api import Replayed

_INTERRUPTED = 130


@app.command()
@with_settings
def replay(
    files: Annotated[list[Path], typer.Argument(help="Files or folders of posts; - for standard input.")],
    state: StateSettings,
    pace: ReplaySettings,
    loop: LoopSettings,
    model: ModelSettings,
    inputs: InputSettings,
    snapshots: SnapshotSettings,
    web: ServeSettings,
    as_json: AsJson = False,
) -> None:
    """Turn files of posts into profiles. Run it again to resume; no post is counted twice."""
    spare_the_cores()
    from mumd.daemon.api import file_source, run_replay
    from mumd.daemon.job import Job
    from mumd.state.redis.client import Store

    source = cast("FileSource", file_source(files, inputs, loop, pace))
    source.announce = lambda name, found: complain(f"Reading {name} as {found}.")
    with Store(state, create=True) as store:
        job = Job(source, store, model, loop, snapshots, pace.speed)
        with working(job, web):
            with showing_progress(job.metrics):
                outcome = run_replay(job)
            (print_json if as_json else _print_outcome)(outcome)
            if remark := _remark(outcome):
                complain(remark)
    if outcome.stopped_early:
        raise typer.Exit(_INTERRUPTED)


def _print_outcome(outcome: "Replayed") -> None:
    print_status(outcome)
    if outcome.steady_posts_per_s:
        print_line(f"Speed:   {outcome.steady_posts_per_s:,.0f} posts a second, once there was a model")


def _remark(outcome: "Replayed") -> str | None:
    if outcome.stopped_early:
        return "Stopped, with all that was read committed. The same command resumes."
    if outcome.waiting_because:
        return f"{outcome.waiting_because} The posts are kept, and will be scored when there are more."
    return None if outcome.read_now else "There were no new posts to read."
