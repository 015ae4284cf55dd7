"""The paper's baseline: a classifier on tf-idf, taught by the tweets that hashtags label."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_fscore_support
from sklearn.tree import DecisionTreeClassifier

from mumd.arrays import Floats, Mask
from mumd.errors import TooLittleText
from mumd.model.text.lexicon import Posts
from mumd.studies.mum.examples import LabelledTweets
from mumd.studies.ranking import widespread_words
from mumd.studies.tweets import Tweets

_MOST_FEATURES = 10_000


def classifiers(seed: int) -> dict[str, Any]:
    boosted = {"n_estimators": 60, "learning_rate": 0.3, "max_depth": 6, "max_features": 0.1}
    return {
        "logistic regression": LogisticRegression(C=10, max_iter=200),
        "decision tree": DecisionTreeClassifier(min_samples_leaf=3, random_state=seed),
        "boosted trees": GradientBoostingClassifier(**boosted, min_samples_leaf=3, random_state=seed),
    }


class Classifier:
    def __init__(self, tweets: Tweets, examples: LabelledTweets, learner: Any) -> None:
        self._tweets, self._examples, self._learner = tweets, examples, learner
        taught = ~examples.held_out
        bags = tweets.bags(tweets.posts[examples.rows[taught]])
        self._words = widespread_words(bags, ~examples.is_listed, _MOST_FEATURES)
        if not len(self._words):
            raise TooLittleText("The tweets with listed hashtags share no other word to learn from.")
        self._weighting = TfidfTransformer()
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            learner.fit(_narrow(self._weighting.fit_transform(bags[:, self._words])), examples.topics[taught])

    def weigh(self, posts: Posts) -> tuple[Floats, Mask]:
        features = _narrow(self._weighting.transform(self._tweets.bags(posts)[:, self._words]))
        return self._learner.predict_proba(features).astype(np.float32), np.ones(len(posts), np.bool_)

    def test(self) -> dict[str, float]:
        """Precision and recall on the held-out tweets, in percent."""
        examples, scores = self._examples, dict[str, float]()
        guesses = self.weigh(self._tweets.posts[examples.rows[examples.held_out]])[0].argmax(1)
        for average in ("micro", "macro"):
            precision, recall, *_ = precision_recall_fscore_support(
                examples.topics[examples.held_out], guesses, average=average, zero_division=0
            )
            scores |= {f"{average}_precision": 100 * precision, f"{average}_recall": 100 * recall}
        return scores


def _narrow(features: sparse.csr_array) -> sparse.csr_array:
    """scikit-learn's trees take only 32-bit indices."""
    features.indices, features.indptr = sparse.safely_cast_index_arrays(features, np.int32)
    return features
