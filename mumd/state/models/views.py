"""Reads what the learner publishes for readers: the registry of topics, the views and the events."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from mumd.model.views import Event, Group, Topic
from mumd.state.redis.client import STEP, Store, as_dict
from mumd.state.redis.lease import live_workers
from mumd.state.redis.meta import Meta
from mumd.state.redis.worker import Worker

T = TypeVar("T")


@dataclass(frozen=True)
class StoredRegistry:
    topics: list[Topic]
    names: dict[int, str]  # given by users, by topic id
    groups: list[Group]
    meta: Meta


def read_registry(store: Store) -> StoredRegistry:
    keys = store.keys
    meta, groups, names, topics = store.ask(
        ("HGETALL", keys.meta),
        ("HGET", keys.views, "groups"),
        ("HGETALL", keys.names),
        ("HVALS", keys.topics),
    )
    checked = Meta(meta, store)  # refuses another format
    return StoredRegistry(
        [msgspec.json.decode(topic, type=Topic) for topic in topics],
        {int(id): name.decode() for id, name in as_dict(names).items()},
        msgspec.json.decode(groups or b"[]", type=list[Group]),
        checked,
    )


def read_catalogue_version(store: Store) -> object:
    """It changes whenever `read_registry` would give something else."""
    return store.one("HMGET", store.keys.meta, "uuid", "format", "catalogue")


def read_workers(store: Store) -> list[Worker]:
    return list(live_workers(store.one("HGETALL", store.keys.workers)).values())


def read_view(store: Store, name: str, kind: type[T], missing: T) -> T:
    stored = store.one("HGET", store.keys.views, name)
    return msgspec.json.decode(stored, type=kind) if stored else missing


def read_events(store: Store, count: int, kinds: Collection[str] = ()) -> list[Event]:
    """The latest, oldest first."""
    found: list[Event] = []
    wanted, before = {kind.encode(errors="replace") for kind in kinds}, b"+"
    step = STEP if wanted else min(count, STEP)
    while len(found) < count and (
        page := store.one("XREVRANGE", store.keys.events, before, "-", "COUNT", step)
    ):
        entries = (as_dict(fields) for _, fields in page)
        found += [
            msgspec.json.decode(e[b"json"], type=Event) for e in entries if not wanted or e[b"kind"] in wanted
        ]
        before = b"(" + page[-1][0]
    return found[:count][::-1]
