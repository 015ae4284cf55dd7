"""Picks the few posts of a batch that may be among the best examples. Compaction has the last word."""

from typing import Any

import numpy as np

from mumd.arrays import Floats, Ints, Mask
from mumd.model.hashing import mix
from mumd.model.jit import kernel
from mumd.model.record_arrays import Records, records
from mumd.state.stories.tables import EXAMPLE_PERIOD, STORY_EXAMPLES, TOPIC_EXAMPLES

_GROUPS = 1 << 15  # stories, and periods of topics, that a worker remembers
# A story's first example comes with its eighth post, and its third with its twentieth. Most stories stay
# smaller than that, and their examples would be most of what is stored.
_POSTS_BEFORE, _POSTS_AN_EXAMPLE = 2, 6


class ExampleChooser:
    def __init__(self) -> None:
        most = max(STORY_EXAMPLES, TOPIC_EXAMPLES)
        self._best = records(
            _GROUPS,
            group=np.uint64,
            posts=np.int64,
            fits=(np.float32, most),
            authors=(np.uint32, most),
            keys=(np.uint64, most),
        )

    def choose(self, posts: Records, topic_fit: Floats, story_fit: Floats, eligible: Mask) -> Ints:
        """Twice the row of each post that is among the best so far, plus one if that is for its story.

        It gives them again if a commit is tried again.
        """
        cells, fits = np.empty(2 * len(posts), np.int64), np.empty(2 * len(posts), np.float32)
        fits[::2], fits[1::2] = topic_fit, story_fit
        _count(self._best, posts, cells)
        _choose(self._best, posts, fits, eligible, cells)
        return np.flatnonzero(cells >= 0)


@kernel
def _count(best: Records, posts: Records, cells: Ints) -> None:
    """Finds the cell of each post's topic and story. A group takes its cell from any other."""
    for at in range(len(cells)):
        post, cells[at] = posts[at >> 1], -1
        if not at & 1 or post["story"] >= 0:
            group = (
                2 * post["story"] + 1
                if at & 1
                else 2 * (post["time"] // EXAMPLE_PERIOD << 20 | post["topic"])
            )
            cells[at] = mix(np.uint64(group)) % np.uint64(len(best))
            entry = best[cells[at]]
            if entry["group"] != np.uint64(group) or not entry["posts"]:
                entry["group"], entry["posts"] = group, 0
                for place in range(len(entry["keys"])):
                    entry["keys"][place], entry["authors"][place], entry["fits"][place] = 0, 0, -np.inf
            entry["posts"] += 1


@kernel
def _offer(entry: Any, places: int, post: Any, fit: float) -> None:
    """The post takes the place of its author's, or else of the worst, if it fits better."""
    worst, author = 0, np.uint32(post["author"])
    for place in range(places):
        if entry["authors"][place] == author:
            worst = place
            break
        if entry["fits"][place] < entry["fits"][worst]:
            worst = place
    if places > 0 and fit > entry["fits"][worst]:
        entry["keys"][worst], entry["authors"][worst], entry["fits"][worst] = post["key"], author, fit


@kernel
def _choose(best: Records, posts: Records, fits: Floats, eligible: Mask, cells: Ints) -> None:
    """Sets the cells of the posts that are not chosen to -1."""
    for at in range(len(cells)):
        if cells[at] >= 0 and eligible[at >> 1]:
            entry = best[cells[at]]
            places = min(STORY_EXAMPLES, (entry["posts"] - _POSTS_BEFORE) // _POSTS_AN_EXAMPLE)
            _offer(entry, places if at & 1 else TOPIC_EXAMPLES, posts[at >> 1], fits[at])
    for at in range(len(cells)):
        is_best = False
        for key in best[cells[at]]["keys"]:
            is_best |= key == posts[at >> 1]["key"]
        cells[at] = cells[at] if is_best else -1
