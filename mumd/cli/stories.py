"""Commands about what is happening and what has happened: stories, story, trending and timeline."""

from datetime import datetime
from typing import Annotated

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import day, print_json, print_line, print_table
from mumd.cli.reading import Since, Until, reading
from mumd.query.replies import moment
from mumd.query.stories.replies import Author, Example, Kind, Series, StoryOrder
from mumd.settings.state import StateSettings

_ROWS = 30
_BLOCKS = " ▁▂▃▄▅▆▇█"
_SPARK_WIDTH = 40


def _minute(when: datetime | None) -> str:
    return f"{when:%Y-%m-%d %H:%M}" if when else ""


@app.command()
@with_settings
def stories(
    state: StateSettings,
    word: Annotated[str | None, typer.Argument(help="Only the stories that have this word.")] = None,
    since: Since = None,
    until: Until = None,
    active: Annotated[bool, typer.Option("--active", help="Leave out the stories that have ended.")] = False,
    topic: Annotated[int | None, typer.Option(metavar="ID", help="Only the stories of this topic.")] = None,
    sort: Annotated[StoryOrder, typer.Option(help="The largest or the latest come first.")] = "posts",
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """What is happening, and what has happened: the largest stories first."""
    with reading(state) as profiles:
        found = profiles.stories(
            active, word, since, until, topic, sort, limit or (None if as_json else _ROWS)
        )
    if as_json:
        print_json(list(found))
        return
    print_table(
        ["id", "story", "posts", "authors", "from", "peak", "to", "topics"],
        (
            [
                str(s.id),
                s.label,
                s.posts,
                s.authors,
                *map(day, (s.started, s.peaked, s.latest)),
                " ".join(map(str, s.topics)),
            ]
            for s in found
        ),
    )
    if found.total > len(found):
        print_line(f"{len(found):,} of {found.total:,} stories; --limit shows more.")


@app.command()
@with_settings
def story(
    state: StateSettings,
    id: Annotated[int, typer.Argument(help="Any id from a list, an event or --assignments.")],
    as_json: AsJson = False,
) -> None:
    """One story: when it ran, who was first, who drove it, and typical posts."""
    with reading(state) as profiles:
        found = profiles.story(id)
        history = profiles.timeline("story", [id], max_periods=_SPARK_WIDTH * 8)
    if as_json:
        print_json(found)
        return
    print_line(
        f"Story {found.id}: {found.label}" + (f" (story {id} merged into it)" if id != found.id else "")
    )
    print_line(f"Words:   {' '.join(found.words)}")
    print_line(f"Posts:   {found.posts:,} by {found.authors:,} authors")
    if found.started:
        print_line(f"Started: {_minute(found.started)} UTC")
        print_line(f"Peaked:  {_minute(found.peaked)}" + (", and it trended" if found.trended else ""))
        print_line(f"Latest:  {_minute(found.latest)}" + (", and it is active" if found.active else ""))
    for series in history.series:
        first, end = series.times[0], series.times[-1] + history.period
        spark = _spark(series, first, end, history.period).rstrip()
        print_line(f"History: {day(moment(first))} {spark} {day(found.latest)}")
    _print_authors("first authors", found.first_authors)
    _print_authors("leading authors", found.top_authors)
    print_examples(found.examples)


def _print_authors(heading: str, authors: list[Author]) -> None:
    if authors:
        print_line()
        print_table(
            [heading, "posts", "from"], ([a.handle or a.user, a.posts, _minute(a.first)] for a in authors)
        )


def print_examples(examples: list[Example]) -> None:
    if examples:
        print_line()
        rows = (
            [e.handle or e.user, _minute(e.time), " ".join((e.text or f"(post {e.id})").split())]
            for e in examples
        )
        print_table(["examples", "time", "text"], rows)


@app.command()
@with_settings
def trending(state: StateSettings, limit: Limit = None, as_json: AsJson = False) -> None:
    """Topics and stories, by their rise against their own past."""
    with reading(state) as profiles:
        found = profiles.trending()[:limit]
    if as_json:
        return print_json(found)
    recent = f"posts since {_minute(found[0].since)}" if found and found[0].since else "recent posts"
    return print_table(
        ["kind", "id", "label", recent, "expected", "rise", "all posts"],
        ([t.kind, str(t.id), t.label, t.posts, t.expected, t.rise, t.total] for t in found),
    )


@app.command()
@with_settings
def timeline(
    state: StateSettings,
    kind: Annotated[Kind | None, typer.Argument(help="By default, both.")] = None,
    ids: Annotated[list[int] | None, typer.Argument(metavar="[ID]...", help="By default, all.")] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="PERIOD", help="minute, hour, day, week, month, quarter or year. By default, to suit."
        ),
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """The history of topics and stories: their posts over time. With --by and one id, period by period."""
    with reading(state) as profiles:
        found = profiles.timeline(kind, ids or (), by, since, until)
    if as_json:
        return print_json(found)
    if by and ids and len(found.series) == 1:
        (one,) = found.series
        when = _minute if found.period < 86_400 else day
        rows = zip(one.times, one.posts, one.labels or [one.label] * len(one.times), strict=True)
        return print_table(
            [found.by, "posts", "label"], ([when(moment(t)), n, label] for t, n, label in rows)
        )
    shown = sorted(found.series, key=lambda series: -sum(series.posts))[: limit or _ROWS]
    times = [time for series in shown for time in series.times] or [0.0]
    first, end = min(times), max(times) + found.period
    heading = f"{_minute(moment(first))} to {_minute(moment(end))}" if shown else "history"
    return print_table(
        ["kind", "id", "label", "posts", heading],
        ([s.kind, str(s.id), s.label, sum(s.posts), _spark(s, first, end, found.period)] for s in shown),
    )


def _spark(series: Series, first: float, end: float, period: float) -> str:
    """Each character covers the same number of whole periods."""
    step = -(-round((end - first) / period) // _SPARK_WIDTH)
    posts = [0] * _SPARK_WIDTH
    for time, count in zip(series.times, series.posts, strict=True):
        posts[round((time - first) / period) // step] += count
    return "".join(_BLOCKS[-(-count * (len(_BLOCKS) - 1) // max(posts))] for count in posts)
