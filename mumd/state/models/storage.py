"""The model in Redis: how the learner publishes it, and how every worker reads it back."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import msgspec

from mumd.model.parts import Part, Publication
from mumd.model.views import Event, Topic
from mumd.state.models.chunks import store_part, whole_part
from mumd.state.models.serialisation import pack_part, unpack_part
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import Transaction
from mumd.state.stories.registry import publish_stories

EVENTS_KEPT = 10_000
GROUPS_PART = "groups"  # fitted from the profiles, apart from the rest

decode_topic = msgspec.json.Decoder(Topic).decode


def publish(change: Transaction, publication: Publication) -> None:
    for name, part in publication.parts.items():
        store_part(change, name, pack_part(part))
        change.add(f"version:{name}")
    change.write_fields(change.keys.views, {k: msgspec.json.encode(v) for k, v in publication.views.items()})
    change.write_fields(change.keys.topics, {t.id: msgspec.json.encode(t) for t in publication.register})
    if publication.register or "groups" in publication.views:
        change.add("catalogue")
    if publication.new_epoch:
        change.add("epoch")
        change.set("model_born", time.time())
    if publication.clock is not None:
        change.set("clock", publication.clock)
    if publication.next_story > change.meta.count("next_story"):
        change.set("next_story", publication.next_story)
    publish_stories(change, publication.stories)
    for event in publication.events:
        announce(change, event)


def announce(change: Transaction, event: Event) -> None:
    fields = ("kind", event.kind, "json", msgspec.json.encode(event))
    change.write("XADD", change.keys.events, "MAXLEN", "~", EVENTS_KEPT, "*", *fields)


@dataclass
class StoredModel:
    """The parts, the register and the meta hash, all from one moment."""

    meta: Meta
    parts: dict[str, Part] = field(default_factory=dict)
    register: list[Topic] = field(default_factory=list)

    @property
    def epoch(self) -> int:
        """0 before the first model. It rises with each new embedding, and with a restore."""
        return self.meta.count("epoch")


def read_model(store: Store, known: StoredModel | None = None) -> StoredModel:
    """Read the model, except the parts that have not changed since `known`."""
    versions: Mapping[str, int] = known.meta.counts("version") if known else {}
    wanted = _stale(Meta.read(store), versions)
    while True:
        stored = _read_parts(store, wanted)
        if (stale := _stale(stored.meta, versions)) <= wanted:
            return replace(stored, parts=known.parts | stored.parts) if known else stored
        wanted |= stale


def read_part(store: Store, name: str) -> Part | None:
    return _read_parts(store, {name}).parts.get(name)


def _read_parts(store: Store, names: set[str]) -> StoredModel:
    """Starts again if a part is replaced between two of its chunks."""
    while True:
        reply, register, *values = store.ask(
            ("MULTI",),
            ("HGETALL", store.keys.meta),
            ("HVALS", store.keys.topics),
            *(("HGET", store.keys.model, name) for name in names),
            ("EXEC",),
        )[-1]
        meta, firsts = Meta(reply, store), zip(names, values, strict=True)
        packed = {name: whole_part(store, meta, name, first) for name, first in firsts if first}
        if all(packed.values()):
            parts = {name: unpack_part(value) for name, value in packed.items() if value}
            return StoredModel(meta, parts, sorted(map(decode_topic, register), key=lambda topic: topic.id))


def _stale(meta: Meta, versions: Mapping[str, int]) -> set[str]:
    return {name for name, version in meta.counts("version").items() if version != versions.get(name)}
