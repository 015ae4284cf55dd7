"""Tells the languages of a sample apart, without naming them.

word2vec sets languages far apart, since their words never meet, so that the posts of each would make one
topic. Knowing each word's language, the embedding can centre every language on its own mean.
"""

import numpy as np
from scipy import sparse

from mumd.arrays import Floats, Ints
from mumd.model.clustering.kmeans import KMeans, sums_by, unit
from mumd.model.embedding.corpus import Corpus
from mumd.model.embedding.word_vectors import WordVectors


class LanguageParameters:
    texts, clusters, steps = 15_000, 40, 4  # for k-means; a cluster seldom mixes languages
    # The Bhattacharyya coefficient of two clusters' function words. Styles of one language give 0.6 and more.
    same_language = 0.5
    fewest_function_words = 0.05  # of tokens; clusters with fewer are in a language that has no stop list
    fewest_words = 500  # different ones; a bot's template has fewer


_P = LanguageParameters


def find_languages(vectors: WordVectors, corpus: Corpus, seed: int) -> Ints:
    """Each word's language, numbered from 0. Posts are clustered, and clusters compared by function words."""
    texts = corpus[np.arange(0, len(corpus), len(corpus) // _P.texts + 1)].spelled_as(vectors.words).matrix()
    points = unit(texts @ vectors.weighted())
    clusters = KMeans(points, seed).fit(_P.clusters, _P.steps).labels
    counts = sparse.csr_array(sums_by(clusters, texts, clusters.max() + 1)).toarray()
    is_grammar = vectors.function_words & np.array([word.isalpha() for word in vectors.words])
    languages = _grouped(counts[:, is_grammar], counts.sum(1))
    by_language = sums_by(languages, counts, languages.max() + 1)
    own_words = np.bincount(by_language.argmax(0), by_language.any(0), len(by_language))
    large = np.flatnonzero(own_words >= _P.fewest_words)
    if len(large) < 2:
        return np.zeros(len(vectors.words), np.uint8)
    # A word belongs to the language whose words' mean is nearest, even if this sample lacks it.
    combined, masses = vectors.combined(), np.sqrt(by_language[large])
    centres = masses @ combined / masses.sum(1, keepdims=True)
    return KMeans(combined, seed, cosine=False).assign(centres).labels.astype(np.uint8)


def _grouped(function_words: Floats, tokens: Floats) -> Ints:
    """Each cluster's language. The largest cluster that is unlike all languages so far begins another."""
    is_unlisted = function_words.sum(1) <= _P.fewest_function_words * tokens
    roots = unit(np.sqrt(np.column_stack([function_words * ~is_unlisted[:, None], is_unlisted])))
    overlaps, leaders = roots @ roots.T, list[int]()
    for cluster in np.argsort(-tokens, kind="stable").tolist():
        if (overlaps[cluster, leaders] < _P.same_language).all():
            leaders.append(cluster)
    languages: Ints = overlaps[:, leaders].argmax(1)
    return languages
