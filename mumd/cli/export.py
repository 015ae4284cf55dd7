"""mumd export"""

from pathlib import Path
from typing import Annotated

import typer

from mumd.cli.app import app, with_settings
from mumd.cli.output import complain
from mumd.settings.state import StateSettings

_TABLES = (
    "profiles (a row for each user, a column for each topic), recent (the same, decayed), "
    "interests (a row for each user and topic), groups, topics, stories or timeline."
)


@app.command()
@with_settings
def export(
    table: Annotated[str, typer.Argument(help=_TABLES)],
    out: Annotated[Path, typer.Argument(help="A .csv, .jsonl or .parquet file.")],
    state: StateSettings,
) -> None:
    """Write a table, of any size, to a file."""
    from mumd.query import export as tables
    from mumd.query.lookup import Lookup
    from mumd.state.redis.client import Store

    with Store(state) as store:
        complain(f"Wrote {tables.export(Lookup(store), table, out):,} rows to {out}.")
