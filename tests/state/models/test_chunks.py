import numpy as np
import pytest

from mumd.errors import MumdError, Refused
from mumd.model.parts import Part, Publication
from mumd.state.models import chunks, storage
from mumd.state.models.storage import publish, read_model, read_part
from mumd.state.redis.namespace import prepare
from mumd.state.redis.transaction import transaction
from mumd.state.snapshots.archive import open_archive
from mumd.state.snapshots.backup import save_full
from mumd.state.snapshots.full_restore import restore_full
from tests.helpers import open_store

LARGE = 3 * chunks.CHUNK_BYTES


@pytest.fixture
def store(place):
    with open_store(place) as store:
        prepare(store)
        yield store


def content(seed, size=LARGE):
    return np.random.default_rng(seed).bytes(size)


def put(store, data, fault=None):
    with transaction(store) as change:
        publish(change, Publication({"table": Part({"bytes": np.frombuffer(data, np.uint8)})}))
        if fault:
            raise fault


def got(store):
    return read_model(store).parts["table"].arrays["bytes"].tobytes()


def sizes(store):
    return [store.one("HSTRLEN", store.keys.model, field) for field in store.one("HKEYS", store.keys.model)]


def test_a_part_of_any_size_comes_back_whole_and_leaves_nothing_of_the_one_before(store):
    for seed, size in enumerate((LARGE, 10, LARGE, LARGE // 2)):
        put(store, content(seed, size))
        assert got(store) == read_part(store, "table").arrays["bytes"].tobytes() == content(seed, size)
        assert max(sizes(store)) <= chunks.CHUNK_BYTES and sum(sizes(store)) < size + 1000


def test_a_commit_that_fails_leaves_the_old_part_and_the_next_clears_up(store):
    put(store, content(0))
    with pytest.raises(Refused):
        put(store, content(1), Refused("Overtaken."))
    assert got(store) == content(0)
    put(store, content(2))
    assert sum(sizes(store)) < LARGE + 1000


def test_a_reader_that_is_overtaken_gets_the_new_part(store, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.undo()
        put(store, content(1))
        return chunks.whole_part(*arguments)

    put(store, content(0))
    monkeypatch.setattr(storage, "whole_part", overtaken)
    assert got(store) == content(1)


def test_a_lost_chunk_is_named(store):
    put(store, content(0))
    store.one("HDEL", store.keys.model, max(store.one("HKEYS", store.keys.model)))
    with pytest.raises(MumdError, match="lost a chunk"):
        got(store)


def test_a_full_backup_holds_every_chunk(store, tmp_path):
    put(store, content(0))
    save_full(store, tmp_path / "full.mumd")
    put(store, content(1))
    with open_archive(tmp_path / "full.mumd") as archive:
        restore_full(store, archive, replace=True)
    assert got(store) == content(0)
