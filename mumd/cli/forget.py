"""mumd forget"""

from typing import Annotated

import typer

from mumd.cli.app import app, with_settings
from mumd.cli.output import complain, print_line
from mumd.settings.state import StateSettings


@app.command()
@with_settings
def forget(
    users: Annotated[list[str], typer.Argument(metavar="USER...", help="An id or a handle.")],
    state: StateSettings,
) -> None:
    """Erase users for good: their profiles, their held posts, and any that arrive later."""
    from mumd.state.profiles import erasure
    from mumd.state.redis.client import Store

    with Store(state) as store:
        for user, was_known in erasure.forget(store, users).items():
            print_line(
                f"Forgot {user}." if was_known else f"Nothing was held of {user}; that id is now barred."
            )
    if state.redis:
        complain(
            "Redis's own files keep old values until it rewrites them: run BGREWRITEAOF and BGSAVE there."
        )
