"""The stream as a whole: its counts, topics, stories and groups."""

from collections import Counter, defaultdict
from collections.abc import Collection

import msgspec
import numpy as np

from mumd.model.views import Regrouping, Series, Story, Timeline, Trend
from mumd.query.lookup import Lookup
from mumd.query.replies import (
    GroupChange,
    GroupMove,
    GroupSize,
    GroupSummary,
    PostCounts,
    Status,
    StorySummary,
    TopicSummary,
    moment,
)
from mumd.state.models.views import read_examples as read_examples
from mumd.state.models.views import read_status, read_view
from mumd.state.redis.client import Store
from mumd.state.redis.keys import DAY
from mumd.state.redis.meta import Meta


def status(lookup: Lookup) -> Status:
    stored, catalogue = read_status(lookup.store), lookup.catalogue()
    meta = stored.meta
    half_life = meta.number("half_life")
    return Status(
        posts=PostCounts(
            meta.count("read"), meta.count("scored"), stored.waiting, dict(meta.counts("skipped"))
        ),
        users=stored.users,
        topics=sum(topic.state == "active" for topic in catalogue.registry.values()),
        groups=len(catalogue.groups),
        notices=dict(meta.counts("notices")),
        epoch=meta.count("epoch"),
        clock=moment(meta.number("clock")),
        updated=moment(meta.number("updated")),
        half_life_days=half_life and half_life / DAY,
        workers=stored.workers,
    )


def topics(lookup: Lookup, merged: bool) -> list[TopicSummary]:
    volumes = np.frombuffer(Meta.read(lookup.store).fields.get("volumes", b""), "<f8")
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


def groups(lookup: Lookup) -> list[GroupSummary]:
    catalogue = lookup.catalogue()
    summaries = []
    for group in sorted(catalogue.groups, key=lambda group: -group.share):
        # Read afresh, so that a user who was forgotten since the fit is not named.
        names = lookup.exactly(group.members)[0].names
        telling = list(dict.fromkeys(map(catalogue.survivor, group.topics)))
        label = " · ".join(", ".join(catalogue.labels[topic].split(", ")[:2]) for topic in telling)
        summaries.append(GroupSummary(group.id, label or group.label, group.share, telling, names))
    return summaries


def group_history(store: Store) -> list[GroupChange]:
    changes = []
    for fit in read_view(store, "regroupings", list[Regrouping], []):
        moves = [
            GroupMove(*flow) for flow in sorted(fit.flows, key=lambda flow: -flow[2]) if flow[0] != flow[1]
        ]
        sizes = [
            GroupSize(
                group,
                users,
                100 * users / sum(fit.sizes.values()),
                joined=sum(move.users for move in moves if move.target == group),
                left=sum(move.users for move in moves if move.source == group),
            )
            for group, users in sorted(fit.sizes.items())
        ]
        changes.append(GroupChange(moment(fit.time), sizes, moves))
    return changes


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
