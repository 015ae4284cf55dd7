"""Names topics by the words that set their recent posts apart."""

import numpy as np
from scipy import sparse

from mumd.arrays import Floats, Ints
from mumd.model.lexicon import Lexicon, Posts
from mumd.model.parts import Part

WORDS_SHOWN, WORDS_IN_LABEL = 10, 4
_WORDS_KEPT = 120  # for each topic: enough for a rising word to gather its count
_LEAST_LIFT = 3.0  # a word that is not this much commoner in a topic than overall says nothing of it


def label_of(words: list[str]) -> str:
    return ", ".join(words[:WORDS_IN_LABEL])


class WordCounts:
    """Decayed counts of the posts that hold a word: by topic for each topic's telling words, and overall."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._topics: Ints = np.zeros(0, np.int64)  # entries, by topic and then most telling first
        self._words: Ints = np.zeros(0, np.int64)
        self._counts: Floats = np.zeros(0)
        self._overall: Floats = np.zeros(0)  # by word number
        self._sizes: Floats = np.zeros(0)  # by topic id

    def learn(self, posts: Posts, topics: Ints, keep: float) -> None:
        """Adds posts with the id of each one's topic; earlier posts count `keep` times as much as before."""
        shape = (max(len(self._sizes), topics.max() + 1), len(self._lexicon))
        holds = sparse.csr_array(
            (np.ones(len(posts.words)), posts.words.copy(), posts.bounds.copy()), (len(posts), shape[1])
        )
        holds.sum_duplicates()
        self._sizes = _added(keep * self._sizes, topics, shape[0])
        self._overall = _added(keep * self._overall, holds.indices, shape[1])
        table = (
            sparse.coo_array(
                (
                    np.concatenate([keep * self._counts, np.ones(holds.nnz)]),
                    (
                        np.concatenate([self._topics, np.repeat(topics, np.diff(holds.indptr))]),
                        np.concatenate([self._words, holds.indices]),
                    ),
                ),
                shape,
            )
            .tocsr()
            .tocoo()
        )
        self._keep_telling(table.row, table.col, table.data)

    def _keep_telling(self, topics: Ints, words: Ints, counts: Floats) -> None:
        lifts = counts / self._sizes[topics] * self._sizes.sum() / self._overall[words]
        rows = np.flatnonzero(lifts > 1)
        rows = rows[np.lexsort((-counts[rows] * np.log(lifts[rows]), topics[rows]))]
        rows = rows[np.arange(len(rows)) - np.searchsorted(topics[rows], topics[rows]) < _WORDS_KEPT]
        self._topics, self._words, self._counts = topics[rows], words[rows], counts[rows]

    def words_of(self, topic: int) -> list[str]:
        start, end = np.searchsorted(self._topics, [topic, topic + 1])
        return [word for word in self._lexicon.spell(self._words[start:end]) if word[0] != "@"][:WORDS_SHOWN]

    def save(self) -> Part:
        used, words = np.unique(self._words, return_inverse=True)
        arrays = {"topics": self._topics, "counts": self._counts, "sizes": self._sizes}
        return Part(
            {name: array.copy() for name, array in arrays.items()}
            | {"words": words, "overall": self._overall[used]},
            {"words": self._lexicon.spell(used)},
        )

    def restore(self, part: Part) -> None:
        used = self._lexicon.number(part.facts["words"])
        self._topics, self._counts, self._sizes = (part.arrays[n] for n in ("topics", "counts", "sizes"))
        self._words = used[part.arrays["words"]]
        self._overall = np.bincount(used, part.arrays["overall"])


def _added(counts: Floats, items: Ints, size: int) -> Floats:
    total = np.bincount(items, minlength=size).astype(np.float64)
    total[: len(counts)] += counts
    return total
