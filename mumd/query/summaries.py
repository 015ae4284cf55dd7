"""The stream as a whole: its counts and events."""

import re
from collections.abc import Collection

import msgspec

from mumd.model.views import Event
from mumd.query.lookup import Lookup
from mumd.query.replies import (
    PostCounts,
    Status,
    moment,
)
from mumd.state.models.views import read_events, read_workers
from mumd.state.profiles.lookup import totals
from mumd.state.redis.keys import DAY
from mumd.state.redis.meta import Meta

_MENTION = re.compile(r"\b([Tt]opic (\d+))(?: \(([^()]*)\))?")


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


def events(lookup: Lookup, count: int, kinds: Collection[str]) -> list[Event]:
    """A sentence names a topic as its user does, or else by its label of that time, or by today's."""
    catalogue = lookup.catalogue()

    def named(mention: re.Match[str]) -> str:
        topic = int(mention[2])
        label = catalogue.names.get(topic) or mention[3] or catalogue.labels.get(topic)
        return f"{mention[1]} ({label})" if label else mention[0]

    def updated(event: Event) -> Event:
        if event.topic not in catalogue.registry:
            return event
        # A topic is found some time after its first post, which is when it counts as born.
        born = catalogue.registry[event.topic].born if event.kind == "birth" else None
        return msgspec.structs.replace(
            event, detail=_MENTION.sub(named, event.detail), time=born or event.time
        )

    return list(map(updated, read_events(lookup.store, count, kinds)))
