"""Reads the counts from which a topic's label for a period is chosen."""

from mumd.model.labels.periods import PERIOD_PARTS
from mumd.model.parts import Part
from mumd.state.models.storage import read_part
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta

StoredPeriods = dict[str, tuple[object, Part | None]]  # by name: a part's version, and the part


def read_periods(store: Store, known: StoredPeriods) -> StoredPeriods:
    """Reads only the parts that have changed since `known`."""
    meta, stored = Meta.read(store), {}
    for name in PERIOD_PARTS:
        version = meta.text("uuid"), meta.count(f"version:{name}")
        is_known = name in known and known[name][0] == version
        stored[name] = known[name] if is_known else (version, read_part(store, name))
    return stored
