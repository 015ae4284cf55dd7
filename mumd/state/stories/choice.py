"""Picks the few posts of a batch that may be among the best examples. Compaction has the last word."""

import numpy as np

from mumd.arrays import Ints, Mask
from mumd.model.hashing import mix
from mumd.model.jit import kernel
from mumd.model.record_arrays import Records, records
from mumd.state.stories.tables import EXAMPLE_PERIOD, STORY_EXAMPLES, TOPIC_EXAMPLES

_GROUPS = 1 << 15  # stories, and periods of topics, that a worker remembers
_POSTS_AN_EXAMPLE = 6  # most stories stay tiny, and their examples would be most of what is stored


class ExampleChooser:
    def __init__(self) -> None:
        most = max(STORY_EXAMPLES, TOPIC_EXAMPLES)
        self._best = records(
            _GROUPS,
            group=np.uint64,
            posts=np.int64,
            keys=(np.uint64, most),
            authors=(np.uint64, most),
            fits=(np.float32, most),
        )

    def choose(self, offers: Records, eligible: Mask) -> Ints:
        """The rows that are the best so far. It gives them again if a commit is tried again."""
        cells = np.empty(len(offers), np.int64)
        _choose(self._best, offers, eligible, cells)
        return np.flatnonzero(cells >= 0)


@kernel
def _choose(best: Records, offers: Records, eligible: Mask, cells: Ints) -> None:
    for row in range(len(offers)):
        offer = offers[row]
        period = offer["time"] // EXAMPLE_PERIOD if offer["id"] < 0 else 0
        group = mix(np.uint64(offer["id"] * (1 << 24) + period + 1))
        cells[row] = group % np.uint64(len(best))
        entry = best[cells[row]]
        if entry["group"] != group:
            entry["group"], entry["posts"] = group, 0
            for place in range(len(entry["keys"])):
                entry["keys"][place], entry["authors"][place], entry["fits"][place] = 0, 0, -np.inf
        entry["posts"] += 1
    for row in range(len(offers)):
        offer, entry, worst = offers[row], best[cells[row]], 0
        places = min(TOPIC_EXAMPLES, entry["posts"])
        if offer["id"] >= 0:
            places = min(STORY_EXAMPLES, entry["posts"] // _POSTS_AN_EXAMPLE)
        for place in range(places):
            if entry["authors"][place] == offer["author"]:
                worst = place
                break
            if entry["fits"][place] < entry["fits"][worst]:
                worst = place
        if eligible[row] and places and offer["fit"] > entry["fits"][worst]:
            entry["keys"][worst], entry["authors"][worst] = offer["key"], offer["author"]
            entry["fits"][worst] = offer["fit"]
    for row in range(len(offers)):
        is_best = False
        for key in best[cells[row]]["keys"]:
            is_best |= key == offers[row]["key"]
        cells[row] = cells[row] if is_best and eligible[row] else -1
