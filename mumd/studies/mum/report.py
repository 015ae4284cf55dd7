"""The report on topics, profiles and groups."""

import numpy as np
import polars as pl

from mumd.reports.page import Html, chart, columns, document, figures, paragraph, section
from mumd.studies.drawing import (
    MOST_ROWS,
    folded,
    heat_map,
    marks,
    provenance,
    short_names,
    shortened,
    shown,
    titled,
)
from mumd.studies.mum.validation_report import validation_sections
from mumd.studies.results import Results
from mumd.studies.tweets import display_names

_WHY = {
    "flag": "as --topics asked",
    "preset": "the published number",
    "elbow": "as the elbow shows",
    "size": "since the curve bends gently and keeps falling, and more topics tell users apart better",
}
_TOPICS_FIRST, _HEAT_MAP_TOPICS, _WORDS_SHOWN = 25, 14, 12
_SHARES = pl.selectors.starts_with("topic_")


def mum_report(results: Results) -> str:
    facts = results.figures
    headline = {name.capitalize(): facts[name] for name in ("tweets", "users", "topics", "groups")}
    measures = {
        "Recognition": facts["recognition"] or "too few users",
        "Length effect": facts["length_effect"],
    }
    return document(
        "What each user tweets about",
        figures(headline | measures),
        section(
            "About this study",
            paragraph(
                'It follows "What kind of content are you prone to tweet? Multi-topic Preference Model for '
                "Tweeters\". A Gaussian mixture shares each tweet out among topics; a user's MUM is the "
                "sum of those shares."
            ),
            provenance(facts),
            paragraph(
                "Recognition is how surely the earlier half of a user's tweets picks out their later half "
                "from everyone's (the mean reciprocal rank: 1 is always first). Length effect is how much of "
                "the variance of tweet length the topics explain: near 1, they are mere length bands."
            ),
        ),
        columns(_topic_elbow(results), _mixture(results)),
        _topics(results),
        _responsibilities(results),
        _profiles(results),
        _groups(results),
        _relevant_words(results),
        *validation_sections(results),
    )


def _elbow(curve: pl.DataFrame, caption: str, places: dict[str, int]) -> Html:
    counted = curve.columns[0]
    line = {"type": "scatter", "mode": "lines+markers", "x": curve[counted].to_numpy()}
    trace = line | {"y": curve["heterogeneity"].to_numpy(), "marker": {"size": 5}, "name": ""}
    return chart(
        caption, [trace], xaxis=titled(counted.capitalize()), yaxis=titled("Heterogeneity"), **marks(places)
    )


def _topic_elbow(results: Results) -> Html:
    facts = results.figures
    return section(
        "How many topics",
        paragraph(
            f"The elbow is at {facts['topic_elbow']}. The mixture has {facts['topics']}, "
            f"{_WHY[facts['topics_chosen_by']]}."
        ),
        _elbow(
            results.tables["topic_elbow"],
            "The sum of squared cosine distances from tweets to their centroid. Data: topic_elbow.csv",
            {"elbow": facts["topic_elbow"], "used": facts["topics"]},
        ),
    )


def _mixture(results: Results) -> Html:
    topics = results.tables["topics"]
    common = {"x": topics["topic"].to_numpy(), "hovertext": topics["label"].to_list()}
    traces = [
        common | {"type": "bar", "name": "after EM", "y": topics["fitted_share"].to_numpy()},
        common
        | {"type": "scatter", "mode": "markers", "name": "k-means++", "y": topics["start_share"].to_numpy()},
    ]
    return section(
        "The mixture",
        paragraph("EM starts from the centroids, shares and variances of the k-means++ clusters."),
        chart(
            "Each topic's share. Data: topics.csv", traces, xaxis=titled("Topic"), yaxis=titled("Share, %")
        ),
    )


def _topics(results: Results) -> Html:
    topics = results.tables["topics"]
    brief = topics.select("topic", "words", "tweets", share="fitted_share").sort("tweets", descending=True)
    whole = folded(f"All {len(topics)}, with their variances", shown(topics.drop("label"), "topics"))
    return section("The largest topics", shown(brief, "topics", _TOPICS_FIRST), whole)


def _responsibilities(results: Results) -> Html:
    tweets = results.tables["responsibilities"]
    shares = tweets.select(_SHARES).to_numpy()
    topics = np.sort(np.argsort(-shares.max(0), kind="stable")[:_HEAT_MAP_TOPICS])
    topics = topics[shares.max(0)[topics] > 0.05]
    caption = "Each tweet's words, and the topics most responsible for them. Data: responsibilities.csv"
    rows = [shortened(words, 64) for words in tweets["words"]]
    return section(
        f"Responsibilities: {len(tweets)} tweets by {tweets['user'][0]}",
        heat_map(
            caption, shares[:, topics], short_names(results.tables["topics"][topics]).to_list(), rows, 24
        ),
    )


def _busiest(profiles: pl.DataFrame) -> pl.DataFrame:
    """The users that the page has room for: the busiest of each group in turn."""
    turn = pl.col("posts").rank("ordinal", descending=True).over("group")
    return profiles.sort(turn, "group").head(MOST_ROWS).sort("group", maintain_order=True)


def _profiles(results: Results) -> Html:
    everyone = results.tables["profiles"]
    users = _busiest(everyone)
    shares = users.select(_SHARES).to_numpy()
    # Topics stand under the group that favours them, so that each group shows as a block.
    means = users.group_by("group", maintain_order=True).agg(_SHARES.mean()).drop("group").to_numpy()
    order = np.lexsort((-means.max(0), means.argmax(0)))
    rows = [
        f"{shortened(name, 24)} · {group}"
        for name, group in zip(display_names(users), users["group"], strict=True)
    ]
    who = (
        "Every user"
        if len(users) == len(everyone)
        else f"The busiest {len(users)} of {len(everyone):,} users"
    )
    caption = f"{who}, with their group's number. Each row adds up to 100%. Data: profiles.csv"
    return section(
        "Each user's MUM",
        heat_map(caption, shares[:, order], short_names(results.tables["topics"][order]).to_list(), rows, 12),
    )


def _groups(results: Results) -> Html:
    facts = results.figures
    caption = "The sum of squared distances from users to their group's centre. Data: group_elbow.csv"
    return section(
        "Groups of like-minded users",
        _elbow(
            results.tables["group_elbow"], caption, {"elbow": facts["group_elbow"], "used": facts["groups"]}
        ),
        paragraph(
            "Each group's topics are those that it favours most over the average user, with its share."
        ),
        shown(results.tables["group_summary"], "group_summary"),
    )


def _relevant_words(results: Results) -> Html:
    users = _busiest(results.tables["profiles"].drop(_SHARES))
    users = users.join(
        results.tables["relevant_words"].select("user", "words"), "user", maintain_order="left"
    )
    first = pl.col("words").str.split(" ").list.head(_WORDS_SHOWN).list.join(" ")
    brief = users.select(display_names(users), "group", first)
    return section(
        "Each user's most relevant words",
        paragraph("By tf-idf, with all of a user's tweets as one document. The file has 200 words a user."),
        folded(f"The first {_WORDS_SHOWN} words of {len(brief)} users", shown(brief, "relevant_words")),
    )
