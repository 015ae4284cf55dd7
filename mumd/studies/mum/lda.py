"""Latent Dirichlet allocation, which the paper names as the comparison still to make."""

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation

from mumd.arrays import Floats, Ints, Mask
from mumd.errors import TooLittleText
from mumd.model.labels.wording import WORDS_SHOWN
from mumd.model.text.lexicon import Posts
from mumd.studies.ranking import widespread_words
from mumd.studies.tweets import Tweets

_MOST_TWEETS, _MOST_WORDS = 50_000, 10_000
_PASSES, _STEPS_A_PASS = 3, 50


class Lda:
    """A document is one tweet's content words. Pooling an author's tweets told users apart less well."""

    def __init__(self, tweets: Tweets, rows: Ints, topics: int, seed: int) -> None:
        bags = tweets.bags(tweets.posts[rows[:_MOST_TWEETS]])
        self._tweets, self._words = tweets, widespread_words(bags, tweets.lexicon.content, _MOST_WORDS)
        if not len(self._words):
            raise TooLittleText("LDA needs words other than stop words that occur in two tweets or more.")
        self._model = LatentDirichletAllocation(
            topics,
            learning_method="online",
            batch_size=max(bags.shape[0] // _STEPS_A_PASS, 1),
            max_iter=_PASSES,
            max_doc_update_iter=30,
            random_state=seed,
        ).fit(bags[:, self._words])

    def weigh(self, posts: Posts) -> tuple[Floats, Mask]:
        bags = self._tweets.bags(posts)[:, self._words]
        return self._model.transform(bags), np.diff(bags.indptr) > 0

    def top_words(self) -> list[str]:
        tops = np.argsort(-self._model.components_, axis=1)[:, :WORDS_SHOWN]
        return [", ".join(self._tweets.lexicon.spell(self._words[top])) for top in tops]
