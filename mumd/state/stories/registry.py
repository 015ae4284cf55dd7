"""What the learner has said of each story, and which stories merged. Both are on the home shard."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from mumd.arrays import Ints
from mumd.model.stories.views import Story, StoryChanges
from mumd.state.redis.client import STEP, Store, field_reads
from mumd.state.redis.transaction import Transaction
from mumd.state.stories.keys import FORMAT_1_STORIES, STORIES, STORY_MERGES, TRENDED_STORIES


def publish_stories(change: Transaction, changes: StoryChanges) -> None:
    encoded = map(msgspec.json.encode, changes.stories.values())
    change.write_fields(change.keys[STORIES], dict(zip(changes.stories, encoded, strict=True)))
    change.write_each(
        "SADD", change.keys[TRENDED_STORIES], [id for id, one in changes.stories.items() if one.trended]
    )
    if changes.merges:
        change.write("RPUSH", change.keys[STORY_MERGES], np.array(changes.merges, "<i8").tobytes())


def read_stories(store: Store, ids: Sequence[int]) -> dict[int, Story]:
    values = (value for page in store.ask(*field_reads(store.keys[STORIES], ids)) for value in page)
    decode = msgspec.json.Decoder(Story).decode
    return {id: decode(value) for id, value in zip(ids, values, strict=True) if value}


def read_trended(store: Store) -> list[int]:
    return [int(id) for page in store.scan(store.keys[TRENDED_STORIES], "SSCAN") for id in page]


def read_format_1_stories(store: Store) -> list[list[Any]]:
    """Format 1 kept these figures, and not the counts from which they are now made.

    Each has its id, posts, authors, started, peaked, active, and its place in the list.
    """
    return list(map(msgspec.json.decode, store.one("HVALS", store.keys[FORMAT_1_STORIES])))


def read_merge_chunks(store: Store) -> dict[bytes, Ints]:
    """Each commit's merges, as stored and as pairs × 2."""
    chunks: list[bytes] = []
    while not len(chunks) % STEP and (
        more := store.one("LRANGE", store.keys[STORY_MERGES], len(chunks), len(chunks) + STEP - 1)
    ):
        chunks += more
    return {chunk: np.frombuffer(chunk, "<i8").reshape(-1, 2) for chunk in chunks}


def read_survivors(store: Store) -> dict[int, int]:
    """For each story that merged, the one that it is part of now.

    A learner that restarts from an older model may merge the same stories again, or the other way round.
    """
    parents: dict[int, int] = {}

    def root(story: int) -> int:
        while story in parents:
            story = parents[story]
        return story

    for pairs in read_merge_chunks(store).values():
        for story, survivor in pairs.tolist():
            if (story := root(story)) != (survivor := root(survivor)):
                parents[story] = survivor
    return {story: root(story) for story in parents}
