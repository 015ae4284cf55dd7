"""Each user's most relevant words by tf-idf, and how well they match a list."""

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfTransformer

from mumd.studies.ranking import ranks_within
from mumd.studies.tweets import Tweets

CUT_OFFS = (30, 50, 100, 200)


def word_tables(tweets: Tweets, people: pl.DataFrame, listed: list[str]) -> dict[str, pl.DataFrame]:
    """`people` has a row for each user."""
    relevant = _relevant_words(tweets, listed)
    joined = relevant.group_by("owner", maintain_order=True).agg(words=pl.col("word").str.join(" "))
    tables = {"relevant_words": people[joined["owner"]].with_columns(joined["words"])}
    if listed:
        tables["word_scores"] = scores = _scores(relevant, listed, people)
        tables |= {f"word_scores_by_{by}": _means(scores, by) for by in ("group", "label") if by in people}
    return tables


def _relevant_words(tweets: Tweets, listed: list[str]) -> pl.DataFrame:
    """Columns owner, rank and word. Stop words and mentions are left out, unless they are listed."""
    words = pl.Series(tweets.lexicon.words, dtype=pl.String)
    eligible = np.flatnonzero(tweets.lexicon.content | words.is_in(listed).to_numpy())
    counts = tweets.word_counts(np.arange(len(tweets)), tweets.owners, len(tweets.users))
    weights = TfidfTransformer(norm=None).fit_transform(counts)[:, eligible].tocoo()
    ranks = ranks_within(weights.row, -weights.data)
    top = ranks <= CUT_OFFS[-1]
    table = {"owner": weights.row[top], "rank": ranks[top], "word": words.gather(eligible[weights.col[top]])}
    return pl.DataFrame(table).sort("owner", "rank")


def _scores(relevant: pl.DataFrame, listed: list[str], people: pl.DataFrame) -> pl.DataFrame:
    """Each user's precision and recall, in percent, at each cut-off. A user may have fewer words."""

    def at(size: int) -> pl.DataFrame:
        top = relevant.filter(pl.col("rank") <= size)
        taken = np.bincount(top["owner"], minlength=len(people))
        hits = np.bincount(top.filter(pl.col("word").is_in(listed))["owner"], minlength=len(people))
        precision, recall = 100 * hits / np.maximum(taken, 1), 100 * hits / len(listed)
        return people.with_columns(words=size, hits=hits, precision=precision, recall=recall)

    return pl.concat(map(at, CUT_OFFS))


def _means(table: pl.DataFrame, by: str) -> pl.DataFrame:
    known = table.drop_nulls(by).group_by(by, "words")
    return known.agg(pl.col("precision", "recall").mean(), users=pl.len()).sort(by, "words")
