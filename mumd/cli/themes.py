"""mumd themes, and mumd codebook"""

from pathlib import Path
from typing import Annotated

import typer

from mumd.cli.app import AsJson, app, with_settings
from mumd.cli.output import complain, print_json, print_line, print_table
from mumd.cli.reading import reading
from mumd.settings.state import StateSettings

codebook_app = typer.Typer(help="Name your own themes, by seed words or topic ids.", no_args_is_help=True)
app.add_typer(codebook_app, name="codebook")


@app.command()
@with_settings
def themes(state: StateSettings, as_json: AsJson = False) -> None:
    """The themes above the topics, largest first."""
    with reading(state) as profiles:
        found = profiles.themes()
    if as_json:
        return print_json(found)
    rows = ([each.name, each.share, each.recent, " ".join(map(str, each.topics))] for each in found)
    return print_table(["theme", "all %", "recent %", "topics"], rows)


@codebook_app.command("set")
@with_settings
def set_(file: Annotated[Path, typer.Argument(metavar="FILE.toml")], state: StateSettings) -> None:
    """Use the file's themes, for all history and from now on."""
    from mumd.state.models.codebook import read_codebook_file, set_codebook
    from mumd.state.redis.client import Store

    codebook = read_codebook_file(file)
    with Store(state) as store:
        if unknown := set_codebook(store, codebook):
            complain(f"The model does not know these seed words yet: {', '.join(unknown)}.")
    print_line(f"The codebook has {len(codebook)} themes: `mumd themes` shows their topics.")


@codebook_app.command()
@with_settings
def clear(state: StateSettings) -> None:
    """Go back to the automatic themes."""
    from mumd.state.models.codebook import set_codebook
    from mumd.state.redis.client import Store

    with Store(state) as store:
        set_codebook(store, {})
    print_line("The themes are automatic again.")
