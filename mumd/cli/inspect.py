"""mumd inspect: the posts of a file, as mumd reads them."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from mumd.cli.app import app, with_settings
from mumd.cli.output import complain
from mumd.settings.inputs import InputSettings


@app.command()
@with_settings
def inspect(
    files: Annotated[
        list[Path], typer.Argument(help="Files, folders or zips of posts; - is standard input.")
    ],
    settings: InputSettings,
) -> None:
    """Print the posts of files as JSON Lines, and say what was recognised. Touches no state."""
    from mumd.consumers.files.source import FileSource
    from mumd.consumers.inspection import InputCounts, json_lines
    from mumd.logs import configure_logs

    configure_logs()
    source, counts = FileSource(files, settings), InputCounts()
    source.announce = lambda name, found: None  # the remarks at the end say it
    try:
        for batch in source.batches(lambda prefix: {}):
            sys.stdout.buffer.write(json_lines(batch.posts))
            sys.stdout.buffer.flush()
            counts.add(batch)
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain of the same pipe.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        source.formats.clear()
    finally:
        for remark in counts.remarks(source.formats):
            complain(remark)
