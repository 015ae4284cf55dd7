"""Chooses the posts that are held for retraining: the latest ones, and a reservoir of all time.

A post's slot follows from its key alone. So any worker can fill the sample, a restart does not disturb
it, and a deleted post is found without an index.
"""

import numpy as np

from mumd.arrays import Ints, Keys

RECENT_SLOTS = 30_000
RESERVOIR_SLOTS = 25_000
RECENT_SHARE = 1 / 3  # of a long stream's posts, so that the recent ones span the gap between retrainings
SLOTS = RECENT_SLOTS + RESERVOIR_SLOTS


def sdraws_of(keys: Keys) -> Ints:
    """2 × posts: where each post would be among the recent ones, and in the reservoir."""
    recent, lasting = keys % np.uint64(RECENT_SLOTS), (keys >> np.uint64(20)) % np.uint64(RESERVOIR_SLOTS)
    return np.stack([recent, lasting + np.uint64(RECENT_SLOTS)]).astype(np.int64)


def choose(keys: Keys, posts_before: int) -> tuple[Ints, Ints]:
    """The rows of a batch to hold, and the slot of each."""
    draws, counts = (keys >> np.uint64(40)) / 2.0**24, posts_before + np.arange(len(keys))
    # High draws enter the recent sdraws and low ones the reservoir, so that few posts are held twice.
    recent = np.flatnonzero((1 - draws < RECENT_SHARE) | ((1 - draws) * counts < RECENT_SLOTS))
    lasting = np.flatnonzero(draws * counts < RESERVOIR_SLOTS)
    sdraws = sdraws_of(keys)
    return np.concatenate([recent, lasting]), np.concatenate([sdraws[0, recent], sdraws[1, lasting]])
