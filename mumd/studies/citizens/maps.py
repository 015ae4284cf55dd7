"""Lays vectors out on a plane, and lengths in bins."""

import numpy as np
import polars as pl
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from mumd.arrays import Floats, Ints

_PERPLEXITY = 30
_BINS = 40


def by_pca(vectors: Floats) -> Floats:
    """vectors × 2. One or two vectors lie on the first axis."""
    axes = min(2, len(vectors) - 1, vectors.shape[1])
    places = PCA(axes, svd_solver="full").fit_transform(vectors) if axes else np.zeros((1, 0))
    return np.pad(places, ((0, 0), (0, 2 - axes)))


def by_tsne(vectors: Floats, seed: int) -> Floats:
    """vectors × 2"""
    perplexity = min(_PERPLEXITY, max((len(vectors) - 1) / 3, 1))
    places: Floats = TSNE(perplexity=perplexity, random_state=seed).fit_transform(vectors)
    return places


def histogram(lengths: Ints, counted: str, doubling: bool = False) -> pl.DataFrame:
    """Bins are of one width, with the last taking the longest few; or each third is twice as far along."""
    if doubling:
        edges = np.unique(np.ceil(2 ** (np.arange(3 * np.log2(lengths.max()) + 1) / 3)).astype(int))
    else:
        width = 5 * int(np.ceil(np.quantile(lengths, 0.999) / _BINS / 5))
        edges = np.arange(0, np.quantile(lengths, 0.999) + 1, width).astype(int)
    edges = np.append(edges[edges <= lengths.max()], lengths.max() + 1)
    table = pl.DataFrame({"from": edges[:-1], "to": edges[1:] - 1, counted: np.histogram(lengths, edges)[0]})
    return table.filter(pl.col("to") >= lengths.min())
