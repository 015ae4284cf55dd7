"""mumd compare"""

from pathlib import Path
from typing import Annotated

import typer

from mumd.cli.app import AsJson, app, with_settings
from mumd.cli.output import complain, plural, print_json, print_line, print_table
from mumd.cli.reading import Since, Until, reading, warn_of_short_history
from mumd.query.replies import Comparison, Contrast, TopicContrast
from mumd.settings.state import StateSettings

_THEMES_SHOWN = 3


@app.command()
@with_settings
def compare(
    state: StateSettings,
    users: Annotated[
        list[str] | None, typer.Argument(metavar="[USER]...", help="Ids or handles. By default, everyone.")
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="USERS.csv", help="Compare sets of users, from a file of user,label."),
    ] = None,
    periods: Annotated[
        list[str] | None,
        typer.Option(
            "--period", help="Such as 2021, 2021-06 or 2021-01-06..2021-01-20. Give two to compare them."
        ),
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=1, help="Show so many topics for each side.")] = 8,
    as_json: AsJson = False,
) -> None:
    """What sets two users, two periods, or labelled sets of users apart."""
    sets = None
    if labels:
        from mumd.settings.inputs import InputSettings
        from mumd.studies.lists import read_labels

        sets = read_labels(labels, InputSettings())
    with reading(state) as profiles:
        found = profiles.compare(*users or (), labels=sets, periods=periods or (), since=since, until=until)
        if periods or since or until:
            warn_of_short_history(
                profiles, min(p.split("..")[0] for p in periods) or None if periods else since
            )
    if found.unknown:
        complain(
            f"Left out {plural(len(found.unknown), 'user')} without a profile, such as {found.unknown[0]}."
        )
    print_json(found) if as_json else _print_comparison(found, limit)


def _print_comparison(found: Comparison, limit: int) -> None:
    def figures(contrast: Contrast) -> list[object]:
        is_newborn = isinstance(contrast, TopicContrast) and contrast.newborn
        remark = "born since" if is_newborn else "" if contrast.clear else "may be chance"
        return [*contrast.shares, contrast.difference, remark]

    print_line(f"Distance: {found.distance:.2f} (0 is the same, 1 is nothing shared)")
    for place, side in enumerate(found.sides):
        themes = [t for t in found.themes if t.side == place and t.name != "other"][:_THEMES_SHOWN]
        topics = [t for t in found.topics if t.side == place and t.subject][:limit]
        print_line()
        print_line(f"More in {side.name} ({plural(side.users, 'user')}, {plural(side.posts, 'post')})")
        print_table(
            ["id", "topic", *(f"{one.name} %" for one in found.sides), "lead", ""],
            [[str(t.id), t.label, *figures(t)] for t in topics]
            + [["theme", t.name, *figures(t)] for t in themes],
        )
