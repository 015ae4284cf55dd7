"""Opens the state for a command that only reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from mumd.settings.state import StateSettings

if TYPE_CHECKING:
    from mumd.query.reader import Profiles

Since = Annotated[
    str | None, typer.Option(metavar="TIME", help="From this time on, such as 2021 or 2021-06-30 (UTC).")
]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to this time, which is not included.")]


@contextmanager
def reading(state: StateSettings) -> Iterator["Profiles"]:
    from mumd.query.reader import Profiles
    from mumd.state.redis.client import Store

    with Store(state) as store:
        yield Profiles.of(store)
