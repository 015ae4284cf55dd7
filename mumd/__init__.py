"""Live topic profiles of everyone on a stream of short posts."""

import importlib
from typing import TYPE_CHECKING

from mumd.errors import MumdError

if TYPE_CHECKING:
    from mumd.daemon.api import replay
    from mumd.query.reader import Profiles
    from mumd.query.replies import Profile

__all__ = ["MumdError", "Profile", "Profiles", "replay"]

# Loaded on first use, so that a reader never pays for the daemon.
_HOMES = {"Profile": "mumd.query.replies", "Profiles": "mumd.query.reader", "replay": "mumd.daemon.api"}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'mumd' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
