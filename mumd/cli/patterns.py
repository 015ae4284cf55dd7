"""Commands about patterns across users: associations and group-history."""

from typing import Annotated

import typer

from mumd.cli.app import AsJson, Limit, app, with_settings
from mumd.cli.output import print_json, print_table
from mumd.cli.reading import reading
from mumd.settings.state import StateSettings

_ROWS = 20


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
                fit.time and f"{fit.time:%Y-%m-%d %H:%M}",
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
