"""The tables of communities and of their users."""

import numpy as np
import polars as pl

from mumd.arrays import Floats, Ints
from mumd.model.clustering.gap_statistic import Gap
from mumd.studies.citizens.communities import Communities
from mumd.studies.citizens.documents import Documents
from mumd.studies.citizens.maps import by_pca, by_tsne
from mumd.studies.citizens.subjects import frequent_words, subjects
from mumd.studies.tweets import Tweets


def gap(gap: Gap) -> pl.DataFrame:
    columns = {"communities": gap.sizes, "gap": gap.gaps, "error": gap.errors}
    return pl.DataFrame(columns | {"log_dispersion": gap.observed, "reference_log_dispersion": gap.expected})


def communities(
    tweets: Tweets, documents: Documents, found: Communities, fair: Ints
) -> dict[str, pl.DataFrame]:
    """As in the paper, frequent words and tweet lengths are those of the representatives."""
    by_tweet, sizes = tweets.by_tweet(documents.users, found.members), np.bincount(found.members)
    rows = np.flatnonzero(np.isin(tweets.owners, documents.users[found.representatives]))
    words = frequent_words(tweets, rows, by_tweet, len(found))
    lengths = pl.DataFrame({"community": by_tweet[rows], "length": tweets.characters[rows]})
    length = pl.col("length")
    table = (
        pl.DataFrame({"community": np.arange(len(found)), "users": sizes})
        .hstack(subjects(tweets, fair[by_tweet[fair] >= 0], by_tweet, sizes))
        .join(
            words.group_by("community").agg(frequent_words=pl.col("word").str.join(" ")), "community", "left"
        )
        .join(
            lengths.group_by("community").agg(
                mean_length=length.mean(),
                lower_quartile=length.quantile(0.25),
                median_length=length.median(),
                upper_quartile=length.quantile(0.75),
            ),
            "community",
        )
        .sort("community")
    )
    return {"communities": table.hstack(_places("pca", by_pca(found.centres))), "community_words": words}


def users(tweets: Tweets, documents: Documents, found: Communities, seed: int) -> dict[str, pl.DataFrame]:
    people = tweets.users[documents.users].with_columns(
        group=found.members, posts=documents.tweets, known_words=documents.known, distance=found.distances
    )
    shares, chosen = 100 * found.memberships(documents.vectors), found.representatives
    nearest = people.with_columns(rank=found.ranks)[chosen].rename({"group": "community"})
    vectors = documents.vectors[chosen]
    return {
        "groups": people.select("user", "group"),
        "profiles": people.hstack([pl.Series(f"community_{n}", column) for n, column in enumerate(shares.T)]),
        "overlap": _overlap(shares, found.members),
        "representatives": nearest.hstack(
            _places("pca", by_pca(vectors)) + _places("tsne", by_tsne(vectors, seed))
        ),
    }


def _overlap(shares: Floats, members: Ints) -> pl.DataFrame:
    """The mean membership of each community's users in every community."""
    means = np.array([shares[members == community].mean(0) for community in range(shares.shape[1])])
    community, other = np.indices(means.shape).reshape(2, -1)
    return pl.DataFrame({"community": community, "other": other, "membership": means.ravel()})


def _places(method: str, places: Floats) -> list[pl.Series]:
    return [pl.Series(f"{method}_{axis}", values) for axis, values in zip("xy", places.T, strict=True)]
