"""Reads the story model as format 1 saved it."""

from mumd.model.parts import Part

_RENAMED = {
    "clusters.mass": "clusters.weight",
    "clusters.heat": "clusters.recent",
    "clusters.voices": "clusters.author_bits",
    "clusters.lessons": "clusters.added",
    "clusters.drawn": "clusters.matched",
    "totals.warmth": "totals.increment",
    "turns": "author_counts",
}


def from_format_1(part: Part) -> Part:
    names = _RENAMED | {f"{old}.used": f"{new}.used" for old, new in _RENAMED.items()}
    return Part({names.get(name, name): array for name, array in part.arrays.items()}, part.facts)
