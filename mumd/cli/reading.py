"""Opens the state for a command that only reads it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mumd.cli.output import complain
from mumd.errors import MumdError
from mumd.settings.state import StateSettings

if TYPE_CHECKING:
    from mumd.query.reader import Profiles

DEMO_PREFIX = "mumd-demo-"  # of the demo's temporary folder

Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="From this time on, such as 2021 or 2021-06-30 (UTC).")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time, which is not included.")]


@contextmanager
def reading(state: StateSettings) -> Iterator["Profiles"]:
    from mumd.query.reader import Profiles
    from mumd.state.redis.client import Store

    try:
        store = Store(state)
    except MumdError as error:
        if "state" not in state.model_fields_set and not state.redis and (demo := _running_demo()):
            raise MumdError(f"{error} The demo that is running has --state {demo}") from None
        raise
    with store, Profiles.of(store) as profiles:
        yield profiles


def warn_of_short_history(profiles: "Profiles", since: str | None) -> None:
    from mumd.query.periods import parse_time

    kept = profiles.status().history_since
    if kept and (parse_time(since) or 0) < kept.timestamp():
        complain(f"History begins at {kept:%Y-%m-%d %H:%M}. Earlier posts count only in lifetime profiles.")


def _running_demo() -> Path | None:
    """An embedded server has a socket only while it runs."""
    sockets = Path(tempfile.gettempdir()).glob(f"{DEMO_PREFIX}*/state/*.sock")
    return next((socket.parent for socket in sockets if socket.stat().st_uid == os.getuid()), None)
