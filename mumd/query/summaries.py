"""The stream as a whole: its counts, topics, stories and events."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

import msgspec
import numpy as np

from mumd.model.views import Event, Series, Story, Timeline, Trend
from mumd.query.lookup import Lookup
from mumd.query.replies import (
    PostCounts,
    Status,
    StorySummary,
    TopicSummary,
    moment,
)
from mumd.state.models.views import read_events, read_view, read_workers
from mumd.state.models.views import read_examples as read_examples
from mumd.state.profiles.lookup import totals
from mumd.state.redis.keys import DAY
from mumd.state.redis.meta import Meta

_MENTION = re.compile(r"\b([Tt]opic (\d+))(?: \([^()]*\))?")


def status(lookup: Lookup) -> Status:
    meta, stored, catalogue = Meta.read(lookup.store), totals(lookup.store), lookup.catalogue()
    half_life = meta.number("half_life")
    return Status(
        posts=PostCounts(stored.read, stored.scored, stored.waiting, dict(stored.skipped)),
        users=stored.users,
        topics=sum(topic.state == "active" for topic in catalogue.registry.values()),
        groups=len(catalogue.groups),
        notices=dict(stored.notices),
        epoch=meta.count("epoch"),
        clock=moment(meta.number("clock")),
        updated=moment(stored.updated),
        half_life_days=half_life and half_life / DAY,
        workers=read_workers(lookup.store),
        history_since=moment(stored.history_from),
    )


def topics(lookup: Lookup, merged: bool) -> list[TopicSummary]:
    volumes = totals(lookup.store).volumes
    catalogue = lookup.catalogue()
    summed = np.bincount(catalogue.columns[: len(volumes)], volumes, len(catalogue.topics))
    posts = dict(zip(catalogue.topics.tolist(), summed.astype(float).tolist(), strict=True))
    total = sum(posts.values()) or 1.0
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
            born=moment(topic.born),
            recent_label=catalogue.recent_labels[id],
            subject=topic.subject,
            theme=topic.theme,
        )
        for id, topic in catalogue.registry.items()
        if merged or id in posts
    ]
    return sorted(summaries, key=lambda topic: -topic.posts)


def stories(lookup: Lookup) -> list[StorySummary]:
    stored = read_view(lookup.store, "stories", list[Story], [])
    catalogue, examples = lookup.catalogue(), defaultdict(list)
    for post, (story, _) in sorted(read_examples(lookup.store).items()):
        examples[story].append(post)
    summaries = [
        StorySummary(
            id=story.id,
            label=story.label,
            words=story.words,
            posts=story.posts,
            authors=story.authors,
            topics=list(dict.fromkeys(map(catalogue.survivor, story.topics))),
            started=moment(story.started),
            latest=moment(story.latest),
            active=story.active,
            rise=story.rise,
            peaked=moment(story.peaked),
            examples=examples[story.id],
        )
        for story in stored
    ]
    return sorted(summaries, key=lambda story: -story.posts)


def trending(lookup: Lookup) -> list[Trend]:
    trends = read_view(lookup.store, "trending", list[Trend], [])
    labels = lookup.catalogue().labels
    return [msgspec.structs.replace(t, label=labels[t.id]) if t.kind == "topic" else t for t in trends]


def timeline(lookup: Lookup, kind: str | None = None, ids: Collection[int] = ()) -> Timeline:
    """A merged topic's posts count towards its survivor."""
    stored = read_view(lookup.store, "timeline", Timeline, Timeline())
    catalogue, parts = lookup.catalogue(), defaultdict(list)
    if kind == "topic":
        ids = {int(catalogue.topics[catalogue.column_of(id)]) for id in ids}
    for series in stored.series:
        id = catalogue.survivor(series.id) if series.kind == "topic" else series.id
        if kind in (None, series.kind) and (not ids or id in ids):
            parts[series.kind, id].append(series)
    return msgspec.structs.replace(stored, series=[_summed(id, each) for (_, id), each in parts.items()])


def _summed(id: int, parts: list[Series]) -> Series:
    posts: Counter[float] = Counter()
    for part in parts:
        posts.update(dict(zip(part.times, part.posts, strict=True)))
    times = sorted(posts)
    return Series(parts[0].kind, id, times, [posts[time] for time in times])


def events(lookup: Lookup, count: int, kinds: Collection[str]) -> list[Event]:
    """A stored sentence has the label of its time. A name that a user gave since takes its place."""
    names = lookup.catalogue().names

    def named(mention: re.Match[str]) -> str:
        name = names.get(int(mention[2]))
        return f"{mention[1]} ({name})" if name else mention[0]

    return [
        event
        if event.topic is None
        else msgspec.structs.replace(event, detail=_MENTION.sub(named, event.detail))
        for event in read_events(lookup.store, count, kinds)
    ]
