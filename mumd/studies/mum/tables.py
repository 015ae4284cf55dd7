"""The tables of topics, profiles and groups."""

import numpy as np
import polars as pl

from mumd.arrays import Floats, Ints
from mumd.errors import MumdError
from mumd.model.clustering.kmeans import Curve
from mumd.model.scores import NO_TOPIC
from mumd.model.views import Topic
from mumd.studies.mum.profiles import NO_GROUP, Groups, UserShares
from mumd.studies.mum.topics import FittedTopics
from mumd.studies.tweets import Tweets

_EXAMPLE_TWEETS = 13  # as in the paper's Figure 3
_TOPICS_SHOWN, _MEMBERS_SHOWN = 4, 6


def topic_columns(shares: Floats, names: list[str] | None = None) -> list[pl.Series]:
    """One for each topic, in percent."""
    headers = names or map(str, range(shares.shape[1]))
    return [pl.Series(f"topic_{name}", 100 * column) for name, column in zip(headers, shares.T, strict=True)]


def curve(curve: Curve, counted: str) -> pl.DataFrame:
    columns = {
        counted: curve.sizes,
        "heterogeneity": curve.heterogeneity,
        "elbow": curve.sizes == curve.elbow,
    }
    return pl.DataFrame(columns)


def topics(register: list[Topic], model: FittedTopics, profiles: UserShares) -> pl.DataFrame:
    named = {
        "topic": [topic.id for topic in register],
        "label": [topic.label for topic in register],
        "words": [" ".join(topic.words) for topic in register],
        "tweets": np.bincount(profiles.topics[profiles.topics != NO_TOPIC], minlength=len(register)),
    }
    return pl.DataFrame(named).hstack(model.parameters())


def assignments(tweets: Tweets, profiles: UserShares) -> pl.DataFrame:
    users = tweets.users["user"].gather(tweets.owners)
    columns = {"id": tweets.ids, "topic": profiles.topics, "user": users, "weight": profiles.weights}
    return pl.DataFrame(columns).filter(pl.col("topic") != NO_TOPIC)


def responsibilities(
    tweets: Tweets, model: FittedTopics, profiles: UserShares, user: int | None
) -> pl.DataFrame:
    """Some of one user's tweets, spread over their history. By default the user has the most."""
    owner = int(profiles.tweets.argmax()) if user is None else user
    rows = np.flatnonzero((tweets.owners == owner) & (profiles.topics != NO_TOPIC))
    if not len(rows):
        raise MumdError("Bad setting --example-user: none of that user's tweets has a known word.")
    rows = rows[np.unique(np.linspace(0, len(rows) - 1, _EXAMPLE_TWEETS).astype(int))]
    words = [" ".join(tweets.lexicon.spell(tweets.posts[row : row + 1].words)) for row in rows]
    table = pl.DataFrame({"id": tweets.ids.gather(rows), "user": tweets.names[owner], "words": words})
    return table.hstack(topic_columns(model.weigh(tweets.posts[rows])[0]))


def people(tweets: Tweets, groups: Groups, labels: pl.Series | None) -> pl.DataFrame:
    """A row for each user: user, handle, group, and label if there are any."""
    table = tweets.users.with_columns(group=pl.Series(groups.members).replace(NO_GROUP, None))
    return table if labels is None else table.with_columns(labels)


def profiles(people: pl.DataFrame, profiles: UserShares, names: list[str] | None = None) -> pl.DataFrame:
    table = people.with_columns(posts=profiles.tweets).hstack(topic_columns(profiles.shares, names))
    return table.filter(pl.col("posts") > 0)


def group_summary(
    tweets: Tweets, profiles: UserShares, groups: Groups, register: list[Topic]
) -> pl.DataFrame:
    shares = profiles.shares
    overall = shares[profiles.tweets > 0].mean(0)

    def described(group: int, members: Ints) -> dict[str, object]:
        own = shares[members].mean(0)
        telling = np.lexsort((-own, overall - own))[:_TOPICS_SHOWN]
        typical = members[np.argsort(groups.distances[members], kind="stable")[:_MEMBERS_SHOWN]]
        return {
            "group": group,
            "users": len(members),
            "topics": " · ".join(f"{register[topic].label} ({own[topic]:.0%})" for topic in telling),
            "typical_users": ", ".join(tweets.names.gather(typical)),
        }

    return pl.DataFrame([described(g, np.flatnonzero(groups.members == g)) for g in range(groups.count)])
