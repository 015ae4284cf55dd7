"""mumd export"""

from pathlib import Path
from typing import Annotated

import typer

from mumd.cli.app import app, with_settings
from mumd.cli.output import complain
from mumd.cli.reading import Since, Until, reading, warn_of_short_history
from mumd.query.periods import Unit
from mumd.settings.state import StateSettings

_TABLES = (
    "profiles (a row for each user, a column for each topic), recent (the same, decayed), "
    "interests (a row for each user and topic), themes (for each user and theme), "
    "history (for each user, period and topic), groups, topics, stories or timeline."
)


@app.command()
@with_settings
def export(
    table: Annotated[str, typer.Argument(help=_TABLES)],
    out: Annotated[Path, typer.Argument(help="A .csv, .jsonl or .parquet file.")],
    state: StateSettings,
    by: Annotated[
        Unit | None, typer.Option(help="The period of history (by default, a month) or of timeline.")
    ] = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Write a table, of any size, to a file."""
    from mumd.query.export import export as write

    with reading(state) as profiles:
        complain(f"Wrote {write(profiles.frames(table, by, since, until), out):,} rows to {out}.")
        if table == "history":
            warn_of_short_history(profiles, since)
