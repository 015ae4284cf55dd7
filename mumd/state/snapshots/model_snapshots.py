"""Snapshots of the model: its arrays, the register of topics and their names. They hold no post text."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from mumd.errors import MumdError
from mumd.model.labels.labeller import LABEL_PARTS
from mumd.model.parts import Part
from mumd.model.views import Topic
from mumd.settings.loop import SnapshotSettings
from mumd.state.models.serialisation import pack_part
from mumd.state.models.storage import GROUPS_PART, read_model
from mumd.state.profiles.keys import PROFILES
from mumd.state.redis.client import Store, as_dict
from mumd.state.redis.keys import FORMAT
from mumd.state.redis.meta import Meta
from mumd.state.snapshots.archive import Manifest, remove_abandoned, write_archive

SUFFIX = ".mumd"
# These describe the state's own users and posts, so they stay with the state.
STATE_PARTS = frozenset({GROUPS_PART, *LABEL_PARTS})


def folder_of(state: Path, settings: SnapshotSettings) -> Path:
    return settings.snapshots or state / "snapshots"


def new_path(store: Store, settings: SnapshotSettings, kind: str) -> Path:
    stamp = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3]
    return folder_of(store.folder, settings) / f"{store.namespace}+{kind}-{stamp}Z{SUFFIX}"


def manifest_of(store: Store, kind: Literal["model", "full"]) -> Manifest:
    meta, *others = Meta.read_all(store)
    return Manifest(
        format=FORMAT,
        kind=kind,
        created=datetime.now(UTC),
        namespace=store.namespace,
        uuid=meta.text("uuid"),
        epoch=meta.count("epoch"),
        posts=sum(each.count("scored") for each in (meta, *others)),
        users=sum(count for [count] in store.ask_all(lambda keys: [("HLEN", keys[PROFILES])])),
        shards=len(store.shards),
        next_story=meta.count("next_story"),
    )


def model_members(
    parts: Mapping[str, Part], register: list[Topic], names: Mapping[int, str]
) -> Iterator[tuple[str, bytes]]:
    yield from (
        (f"model/{name}.npz", pack_part(part)) for name, part in parts.items() if name not in STATE_PARTS
    )
    yield "topics.json", msgspec.json.encode(register)
    yield "names.json", msgspec.json.encode(names)


def save_model(store: Store, path: Path) -> None:
    stored = read_model(store)
    if not stored.epoch:
        raise MumdError("There is no model to save yet: the warm-up has not ended.")
    names = {int(id): name.decode() for id, name in as_dict(store.one("HGETALL", store.keys.names)).items()}
    write_archive(path, manifest_of(store, "model"), model_members(stored.parts, stored.register, names))


def save_periodic(store: Store, settings: SnapshotSettings) -> None:
    """Only automatic snapshots are ever removed."""
    save_model(store, new_path(store, settings, "auto"))
    folder, pattern = folder_of(store.folder, settings), f"{store.namespace}+auto-*{SUFFIX}"
    for old in sorted(folder.glob(pattern))[: -settings.snapshots_kept]:
        old.unlink(missing_ok=True)
    remove_abandoned(folder)
