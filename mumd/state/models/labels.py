"""Reads the counts from which a topic's label for a period is chosen."""

from mumd.model.labels.periods import PERIOD_PARTS
from mumd.model.parts import Part
from mumd.state.models.storage import read_part
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta


def read_period_versions(store: Store) -> list[object]:
    """For each of the parts, oldest counts first: a value that changes when it does."""
    meta = Meta.read(store)
    return [(meta.text("uuid"), meta.count(f"version:{name}")) for name in PERIOD_PARTS]


def read_period_part(store: Store, number: int) -> Part | None:
    return read_part(store, PERIOD_PARTS[number])
