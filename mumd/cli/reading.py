"""Opens the state for a command that only reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mumd.settings.state import StateSettings

if TYPE_CHECKING:
    from mumd.query.reader import Profiles


@contextmanager
def reading(state: StateSettings) -> Iterator["Profiles"]:
    from mumd.query.reader import Profiles
    from mumd.state.redis.client import Store

    with Store(state) as store:
        yield Profiles.of(store)
