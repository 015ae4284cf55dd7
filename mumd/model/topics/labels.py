"""Names topics by the words that set their recent posts apart."""

import numpy as np
from scipy import sparse

from mumd.arrays import Floats, Ints, bounds_of
from mumd.model.labels.wording import WORDS_SHOWN, label_of
from mumd.model.parts import Part
from mumd.model.text.lexicon import Lexicon, Posts

_WORDS_KEPT = 60
__all__ = ["WORDS_SHOWN", "WordCounts", "label_of"]


class WordCounts:
    """Decayed counts of content words: overall, and in each topic for its most telling ones."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._overall: Floats = np.zeros(0)  # by word number
        self._sizes: Floats = np.zeros(0)  # by topic id: its words, telling or not
        self._topics: Ints = np.zeros(0, np.int32)  # entries, by topic and then the most telling first
        self._words: Ints = np.zeros(0, np.int32)
        self._counts: Floats = np.zeros(0)

    def learn(self, posts: Posts, topics: Ints, keep: float, active: Ints) -> None:
        """Adds posts, given each one's topic id. Earlier ones count `keep` times as much as they did."""
        content = self._lexicon.content[posts.words]
        words, topics = posts.words[content], np.repeat(topics, np.diff(posts.bounds))[content]
        self._sizes = _added(keep * self._sizes, topics, active.max() + 1)
        self._overall = _added(keep * self._overall, words, len(self._lexicon))
        live = np.isin(self._topics, active) & (keep > 0)
        places = np.append(self._words[live], words), np.append(self._topics[live], topics)
        counts = np.append(keep * self._counts[live], np.ones(len(words)))
        table = sparse.csr_array((counts, places), (len(self._overall), len(self._sizes))).tocoo()
        self._keep_telling(table.col, table.row, table.data)

    def _keep_telling(self, topics: Ints, words: Ints, counts: Floats) -> None:
        """A word tells by its count, times the log of how much commoner it is in the topic than overall."""
        lifts = counts / self._sizes[topics] * self._sizes.sum() / self._overall[words]
        telling = (counts - 0.5) * np.log(lifts + 0.01)
        rows = np.argsort(topics - telling / (3 * np.abs(telling).max(initial=1)))
        ranks = np.arange(len(rows)) - bounds_of(np.bincount(topics))[topics[rows]]
        rows = rows[ranks < _WORDS_KEPT]
        self._topics, self._words, self._counts = topics[rows], words[rows], counts[rows]

    def telling(self) -> dict[int, list[str]]:
        """Each topic's most telling words."""
        bounds = bounds_of(np.bincount(self._topics)).tolist()
        return {
            topic: self._lexicon.spell(self._words[bounds[topic] : bounds[topic + 1]][:WORDS_SHOWN])
            for topic in np.unique(self._topics).tolist()
        }

    def save(self) -> Part:
        used, words = np.unique(self._words, return_inverse=True)
        arrays = {"topics": self._topics.copy(), "counts": self._counts.copy(), "sizes": self._sizes.copy()}
        arrays |= {"words": words.astype(np.int32), "overall": self._overall[used]}
        return Part(arrays, {"words": self._lexicon.spell(used)})

    def restore(self, part: Part) -> None:
        used = self._lexicon.number(part.facts["words"])
        self._topics, self._counts, self._sizes = (
            part.arrays[name] for name in ("topics", "counts", "sizes")
        )
        self._words = used[part.arrays["words"]]
        self._overall = np.bincount(used, part.arrays["overall"]).astype(float)


def _added(counts: Floats, items: Ints, size: int) -> Floats:
    total = np.bincount(items, minlength=max(size, len(counts))).astype(np.float64)
    total[: len(counts)] += counts
    return total
