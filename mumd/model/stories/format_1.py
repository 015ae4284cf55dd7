"""Reads the story model as format 1 saved it."""

import numpy as np

from mumd.model.parts import Part
from mumd.model.record_arrays import pack, records
from mumd.model.stories.signatures import signature_table

_RENAMED = {
    "clusters.mass": "clusters.weight",
    "clusters.heat": "clusters.recent",
    "clusters.voices": "clusters.author_bits",
    "clusters.lessons": "clusters.added",
    "clusters.drawn": "clusters.matched",
    "totals.warmth": "totals.increment",
    "turns": "author_counts",
    "rises.lately": "bursts.recent",
    "rises.ever": "bursts.lasting",
    "rises.bar": "bursts.threshold",
    "rises.highest": "bursts.highest",
    **{f"ledger.{field}": f"registry.{field}" for field in ("posts", "keys", "counts", "listed")},
}


def from_format_1(parts: dict[str, Part]) -> Part:
    """A cluster gets its signature with its next post."""
    old, signatures = parts["stories"], signature_table()
    names = _RENAMED | {f"{name}.used": f"{new}.used" for name, new in _RENAMED.items()}
    arrays = {names.get(name, name): array for name, array in old.arrays.items()}
    arrays |= pack("signatures", signatures)
    arrays |= pack("registry", records(len(signatures), trended=np.uint8, changed=np.uint8))
    posts = parts["pace"].facts["posts"] if "pace" in parts else old.arrays["rises.totals"][1]
    return Part(arrays | {"bursts.totals": np.append(old.arrays["rises.totals"][:2], posts)}, old.facts)
