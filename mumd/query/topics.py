"""The list of topics, and all that is known of one."""

import msgspec
import numpy as np

from mumd.query.lookup import Lookup
from mumd.query.replies import AudienceMember, TopicDetail, TopicPeriod, TopicSummary, moment
from mumd.state.profiles.lookup import totals

_MOST_PERIODS = 30


def topics(lookup: Lookup, merged: bool, word: str = "") -> list[TopicSummary]:
    volumes, catalogue = totals(lookup.store).volumes, lookup.catalogue()
    summed = np.bincount(
        catalogue.columns[: len(volumes)], volumes[: len(catalogue.columns)], len(catalogue.topics)
    )
    posts = dict(zip(catalogue.topics.tolist(), summed.astype(float).tolist(), strict=True))
    total = sum(posts.values()) or 1.0
    # A topic has the posts of those that merged into it, so it is as old as the oldest of them.
    dated = sorted(((t.born, t.id) for t in catalogue.registry.values() if t.born is not None), reverse=True)
    born = {catalogue.survivor(id): time for time, id in dated}
    summaries = [
        TopicSummary(
            id=id,
            label=catalogue.labels[id],
            words=topic.words,
            posts=posts.get(id, 0.0),
            share=100 * posts.get(id, 0.0) / total,
            recent=topic.recent,
            state=topic.state,
            merged_into=topic.merged_into,
            parent=topic.parent,
            born=moment(born.get(id, topic.born)),
            recent_label=catalogue.recent_labels[id],
            subject=topic.subject,
            theme=topic.theme,
        )
        for id, topic in catalogue.registry.items()
        if merged or id in posts
    ]
    part = word.strip().casefold()
    found = (t for t in summaries if part in " ".join([t.label, t.recent_label, *t.words]).casefold())
    return sorted(found, key=lambda topic: (not topic.subject, -topic.posts))


def topic(lookup: Lookup, id: int, by: str | None, authors: list[AudienceMember]) -> TopicDetail:
    """A merged topic's posts are its survivor's, so it has no periods, examples or authors of its own."""
    from mumd.query.stories.examples import topic_examples
    from mumd.query.stories.timeline import timeline

    known = topics(lookup, merged=True)
    summary = next(one for one in known if one.id == id)
    over_time = timeline(lookup, "topic", [id], by, labels=lookup.labels, max_periods=_MOST_PERIODS)
    periods = [
        TopicPeriod(moment(start), posts, label)
        for series in over_time.series
        for start, posts, label in zip(series.times, series.posts, series.labels, strict=True)
    ]
    is_own = summary.merged_into is None
    return TopicDetail(
        **msgspec.structs.asdict(summary),
        children=sorted(one.id for one in known if one.parent == id),
        absorbed=sorted(one.id for one in known if one.merged_into == id),
        by=over_time.by,
        periods=periods if is_own else [],
        examples=topic_examples(lookup, id) if is_own else [],
        top_authors=authors if is_own else [],
    )
