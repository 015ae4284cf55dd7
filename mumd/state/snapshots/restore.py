"""Puts a snapshot's model in place, without rewinding the registry that stored profiles refer to."""

from collections.abc import Mapping

import msgspec

from mumd.errors import MumdError
from mumd.model.model import Model
from mumd.model.parts import Part, Publication
from mumd.model.themes.hierarchy import THEMES_PART
from mumd.model.views import Event, Topic
from mumd.settings.model import ModelSettings
from mumd.state.functions.library import copy_catalogue
from mumd.state.models.serialisation import unpack_part
from mumd.state.models.storage import decode_topic, publish
from mumd.state.redis.client import Store
from mumd.state.redis.meta import Meta
from mumd.state.redis.namespace import prepare
from mumd.state.redis.transaction import transaction
from mumd.state.snapshots.archive import Archive, Manifest
from mumd.state.snapshots.model_snapshots import STATE_PARTS


def restore_model(store: Store, archive: Archive) -> None:
    parts = {name.removesuffix(".npz"): unpack_part(part) for name, part in archive.members("model/")}
    register = msgspec.json.decode(archive.member("topics.json"), type=list[Topic])
    names = msgspec.json.decode(archive.member("names.json"), type=dict[int, str])
    prepare(store)
    meta, stored_topics = Meta.read(store), store.one("HVALS", store.keys.topics)
    if stored_topics and not shares_topics(meta, archive.manifest, register):
        raise MumdError(
            f"The topics of {archive.path} come from another state, and their ids mean something else in "
            "these profiles: restore it into a new --state or --namespace."
        )
    next_story = max(archive.manifest.next_story, meta.count("next_story"))
    with transaction(store) as change:
        present = list(map(decode_topic, change.read("HVALS", change.keys.topics)))
        publish(change, reconciled(parts, register, present, next_story, change.meta.number("clock")))
        for topic, name in names.items():
            change.write("HSETNX", change.keys.names, topic, name)
        if not stored_topics:
            change.set(f"origin:{archive.manifest.uuid}", len(register))
    copy_catalogue(store)


def shares_topics(meta: Meta, manifest: Manifest, register: list[Topic]) -> bool:
    """A state that began from another's snapshot shares the topics that the other had by then."""
    return manifest.uuid == meta.text("uuid") or len(register) <= meta.count(f"origin:{manifest.uuid}")


def reconciled(
    parts: Mapping[str, Part], saved: list[Topic], present: list[Topic], next_story: int, now: float | None
) -> Publication:
    """A present topic keeps its label and theme. Topics that the parts lack go dormant."""
    register = sorted({topic.id: topic for topic in saved + present}.values(), key=lambda topic: topic.id)
    model = Model.load(dict(parts), register, ModelSettings(), now, next_story)
    register, publication = model.topics.register(), model.publish(everything=True)
    if present:
        publication.register = register
        del publication.parts[THEMES_PART]
    publication.parts |= model.topics.save_all()
    publication.parts = {name: part for name, part in publication.parts.items() if name not in STATE_PARTS}
    publication.events.append(Event("restore", "A snapshot was restored.", time=now))
    publication.new_epoch = True
    return publication
