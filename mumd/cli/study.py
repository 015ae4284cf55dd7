"""mumd study mum and mumd study citizens"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mumd.cli.app import AsJson, app, with_settings
from mumd.cli.output import print_json, print_line
from mumd.settings.inputs import InputSettings
from mumd.settings.studies import CitizensSettings, MumSettings, StudySettings

if TYPE_CHECKING:
    from mumd.studies.results import Results

study_app = typer.Typer(help="Run a paper's whole analysis on an archive of tweets.", no_args_is_help=True)
app.add_typer(study_app, name="study")

Files = Annotated[list[Path], typer.Argument(help="Files or folders of posts; - for standard input.")]


@study_app.command()
@with_settings
def mum(
    files: Files, study: StudySettings, settings: MumSettings, inputs: InputSettings, as_json: AsJson = False
) -> None:
    """Find topics, each user's share of them, and groups of like-minded users."""
    from mumd.studies.mum.report import mum_report
    from mumd.studies.mum.study import study_mum
    from mumd.studies.results import Folder

    folder = Folder(study.out, [*files, study.vectors, settings.labels, settings.words, settings.hashtags])
    if settings.snapshot:
        folder.check_free(settings.snapshot)
    with _showing_steps() as progress:
        results = study_mum(files, inputs, study, settings, progress)
        progress("Writing the report")
        report = folder.write(results, mum_report(results))
    _conclude(results, ("tweets", "users", "topics", "groups"), report, as_json)


@study_app.command()
@with_settings
def citizens(
    files: Files,
    study: StudySettings,
    settings: CitizensSettings,
    inputs: InputSettings,
    as_json: AsJson = False,
) -> None:
    """Find communities of users who write alike, and which of them have one subject.

    Tweets under 20 characters are dropped, unless --min-chars is given.
    """
    from mumd.studies.citizens.report import citizens_report
    from mumd.studies.citizens.study import study_citizens
    from mumd.studies.results import Folder

    folder = Folder(study.out, [*files, study.vectors])
    with _showing_steps() as progress:
        results = study_citizens(files, inputs, study, settings, progress)
        progress("Writing the report")
        report = folder.write(results, citizens_report(results))
    _conclude(results, ("tweets", "active_users", "communities"), report, as_json)


def _conclude(results: "Results", names: tuple[str, ...], report: Path, as_json: bool) -> None:
    if as_json:
        return print_json(results.figures)
    counts = ", ".join(f"{name.replace('_', ' ')}: {results.figures[name]:,}" for name in names)
    print_line(f"{counts.capitalize()}.")
    return print_line(f"The report is {report}, and its tables lie beside it.")


@contextmanager
def _showing_steps() -> Iterator[Callable[[str], None]]:
    """A spinner with the time so far on a terminal, a log line for each step elsewhere."""
    import structlog
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    from mumd.logs import configure_logs

    configure_logs()
    if not sys.stderr.isatty():
        yield lambda step: structlog.get_logger().info("progress", step=step)
        return
    columns = SpinnerColumn(), TimeElapsedColumn(), "{task.description}"
    with Progress(*columns, console=Console(stderr=True), transient=True) as spinner:
        task = spinner.add_task("", total=None)
        yield lambda step: spinner.update(task, description=step)
