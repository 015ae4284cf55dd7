"""Orders clusters, the rows within them, and words."""

import numpy as np
import polars as pl
from scipy import sparse

from mumd.arrays import Floats, Ints, Mask


def by_size(labels: Ints) -> Ints:
    """The same clusters, numbered from the largest."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def ranks_within(labels: Ints, values: Floats) -> Ints:
    """Each row's place among those of its label: 1 for the lowest value."""
    frame = pl.DataFrame({"label": labels, "value": values})
    return frame.select(pl.col("value").rank("ordinal").over("label").cast(pl.Int32)).to_series().to_numpy()


def widespread_words(bags: sparse.csr_array, allowed: Mask, most: int) -> Ints:
    """The numbers of the allowed words that the most tweets have, and at least two."""
    tweets = np.bincount(bags.indices, minlength=len(allowed)) * allowed
    return np.argsort(-tweets, kind="stable")[: min(np.count_nonzero(tweets > 1), most)]
