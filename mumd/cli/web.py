"""mumd serve and mumd report"""

import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from mumd.cli.app import app, with_settings
from mumd.cli.output import complain
from mumd.cli.reading import reading
from mumd.errors import MumdError
from mumd.settings.state import StateSettings
from mumd.settings.web import DEFAULT_PORT, ServeSettings


def wait_until_stopped() -> None:
    """By Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            time.sleep(0.5)


@app.command()
@with_settings
def serve(
    context: typer.Context,
    state: StateSettings,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=2**16 - 1, help="0 for any free one.", show_default=str(DEFAULT_PORT)),
    ] = None,
    host: Annotated[
        str | None, typer.Option(help="Any address but loopback needs a token.", show_default="127.0.0.1")
    ] = None,
    token: Annotated[
        str | None, typer.Option(help=ServeSettings.model_fields["serve_token"].description)
    ] = None,
) -> None:
    """Serve the dashboard and the HTTP API. It only reads."""
    from mumd.state.redis.client import Store
    from mumd.web.server import serving

    config = context.params["config"] and Path(context.params["config"])
    flags = {"serve": port, "serve_host": host, "serve_token": token}
    if ServeSettings.load(flags, config).serve is None:
        flags["serve"] = DEFAULT_PORT
    settings = ServeSettings.load(flags, config)
    with Store(state, create=True) as store, serving(store, settings) as url:
        complain(f"The dashboard of {store.name} is at {url} and the API at {url}docs. Ctrl-C stops.")
        wait_until_stopped()


@app.command()
@with_settings
def report(
    out: Annotated[Path, typer.Argument(metavar="OUT.html")],
    state: StateSettings,
    users: Annotated[int, typer.Option(min=1, max=10_000, help="How many users get a page.")] = 600,
) -> None:
    """Write the dashboard's views as one file that needs no server."""
    from mumd.reports.report import report as page_of

    if out.suffix.lower() not in (".html", ".htm"):
        raise MumdError(f"The report is a web page: end the name {out} with .html.")
    if not out.parent.is_dir():
        raise MumdError(f"There is no folder {out.parent}.")
    with reading(state) as profiles:
        out.write_text(page_of(profiles, users), "utf-8")
    complain(f"Wrote {out}.")
