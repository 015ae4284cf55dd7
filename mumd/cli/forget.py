"""mumd forget"""

from typing import Annotated

import typer

from mumd.cli.app import app, with_settings
from mumd.cli.output import complain, print_line
from mumd.errors import MumdError
from mumd.settings.loop import SnapshotSettings
from mumd.settings.state import StateSettings


@app.command()
@with_settings
def forget(
    users: Annotated[list[str], typer.Argument(metavar="USER...", help="An id or a handle.")],
    state: StateSettings,
    snapshots: SnapshotSettings,
) -> None:
    """Erase users for good: their profiles, their held posts, and any that arrive later."""
    from mumd.state.profiles import erasure
    from mumd.state.redis.client import Store
    from mumd.state.snapshots.model_snapshots import folder_of

    with Store(state) as store:
        done = erasure.forget(store, users, folder_of(state.state, snapshots))
    for user, handle in done.erased.items():
        print_line(f"Forgot {user} (@{handle})." if handle else f"Forgot {user}.")
    for user in done.unknown:
        print_line(f"Nothing was held of {user}; that id is now barred.")
    for note in done.notes:
        complain(note)
    if not done.is_safe:
        raise MumdError("A failover could still undo this erasure: run the same command again.")
