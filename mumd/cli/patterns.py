"""Commands about patterns across users and over time: associations, group-history and timeline."""

from typing import Annotated, Literal

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import print_json, print_table
from mumd.cli.reading import reading
from mumd.model.views import Series
from mumd.query.replies import moment
from mumd.settings.state import StateSettings

_ROWS = 20
_BLOCKS = " ▁▂▃▄▅▆▇█"
_SPARK_WIDTH = 40


def _minute(seconds: float) -> str:
    return f"{moment(seconds):%Y-%m-%d %H:%M}"


@app.command()
@with_settings
def associations(
    state: StateSettings,
    topic: Annotated[int | None, typer.Argument(help="Only the pairs that include this topic.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Which topics go together in users' profiles."""
    with reading(state) as profiles:
        found = profiles.associations(topic)
    if as_json:
        return print_json(found[:limit])
    return print_table(
        ["correlation", "id", "topic", "id", "goes with"],
        (
            [f"{pair.correlation:+.2f}", str(pair.topic), pair.label, str(pair.other), pair.other_label]
            for pair in found[: limit or _ROWS]
        ),
    )


@app.command()
@with_settings
def group_history(state: StateSettings, as_json: AsJson = False) -> None:
    """How the groups have grown, shrunk and exchanged members, fit by fit."""
    with reading(state) as profiles:
        found = profiles.group_history()
    if as_json:
        return print_json(found)
    return print_table(
        ["fit", "when", "group", "sampled users", "%", "left", "joined", "from"],
        (
            [
                number,
                fit.time and _minute(fit.time.timestamp()),
                str(size.group),
                *(size.users, size.share, size.left, size.joined),
                ", ".join(
                    [f"group {m.source}: {m.users:,}" for m in fit.moves if m.target == size.group][:3]
                ),
            ]
            for number, fit in enumerate(found, 1)
            for size in fit.groups
        ),
    )


@app.command()
@with_settings
def timeline(
    state: StateSettings,
    kind: Annotated[Literal["topic", "story"] | None, typer.Argument(help="By default, both.")] = None,
    ids: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", help="By default, all.")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The history of topics and stories: their posts over time."""
    with reading(state) as profiles:
        found = profiles.timeline(kind, ids or ())
        labels = {("topic", topic.id): topic.label for topic in profiles.topics()}
        labels |= {("story", story.id): story.label for story in profiles.stories()}
    if as_json:
        return print_json(found)
    shown = sorted(found.series, key=lambda series: -sum(series.posts))[: limit or _ROWS]
    times = [time for series in shown for time in series.times] or [0.0]
    first, end = min(times), max(times) + found.period
    return print_table(
        ["kind", "id", "label", "posts", f"{_minute(first)} to {_minute(end)}" if shown else "history"],
        (
            [s.kind, str(s.id), labels.get((s.kind, s.id)), sum(s.posts), _spark(s, first, end, found.period)]
            for s in shown
        ),
    )


def _spark(series: Series, first: float, end: float, period: float) -> str:
    """Each character covers the same number of whole periods."""
    step = -((first - end) // (period * _SPARK_WIDTH)) * period
    posts = [0] * _SPARK_WIDTH
    for time, count in zip(series.times, series.posts, strict=True):
        posts[int((time - first) // step)] += count
    return "".join(_BLOCKS[-(-count * (len(_BLOCKS) - 1) // max(posts))] for count in posts)
