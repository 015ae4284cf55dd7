"""Planted streams, counted into a real Redis by the tracker and the commit's own writer."""

import tempfile
import uuid
from contextlib import ExitStack
from functools import partial

import numpy as np
import polars as pl
import pytest

from mumd.model.parts import Publication
from mumd.model.views import Topic
from mumd.query.lookup import Lookup
from mumd.state.models.storage import publish
from mumd.state.redis.namespace import prepare
from mumd.state.redis.transaction import transact
from mumd.state.stories import commit
from tests.helpers import open_store
from tests.model.stories.stream import TOPICS, Tracking

REGISTRY = [Topic(id, f"topic {id}", []) for id in range(TOPICS)]


def _write(writer, columns, scores, stories, publication, changes):
    shards = columns["author"].to_numpy() % np.uint64(len(changes))
    counted = [np.flatnonzero(shards == number) for number in range(len(changes))]
    writer.add_all(changes, counted, columns, scores, stories)
    publish(changes[0], publication)
    for change, rows in zip(changes, counted, strict=True):
        change.add("scored", len(rows))


@pytest.fixture(scope="module")
def count():
    """Gives a reader of the counted stream, and each post's story with merges followed."""

    def count(stream, shards=1, batch=2000):
        place = {"state": folder, "namespace": uuid.uuid4().hex, "shards": shards}
        store, tracking, writer, ids = (
            stores.enter_context(open_store(place)),
            Tracking(),
            commit.ActivityWriter(),
            [],
        )
        prepare(store)
        for rows, posts, scores, stories in tracking.batches(stream, batch):
            tracker, keys = tracking.tracker, np.arange(len(stream), dtype=np.uint64)[rows] + np.uint64(1)
            columns = {
                "key": keys,
                "author": posts.authors,
                "time": posts.times,
                "text": stream.texts[rows].tolist(),
            }
            columns |= {"id": keys.astype(str), "user": stream.users[rows].astype(str), "original": None}
            changes = tracker.take_changes(everything=True)
            tracking.merges |= changes.merges
            publication = Publication(
                register=REGISTRY, clock=tracking.clock.now, next_story=tracker.next_story, stories=changes
            )
            transact(store, partial(_write, writer, pl.DataFrame(columns), scores, stories, publication))
            ids.append(stories.ids)
        ids = np.concatenate(ids)
        for story, survivor in tracking.merges.items():
            ids[ids == story] = survivor
        return Lookup(store), ids

    with (
        tempfile.TemporaryDirectory() as folder,
        ExitStack() as stores,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(commit, "LOGGED_POSTS", 3000)  # so that answers come from both the tables and the log
        yield count
