"""Routing and transactions across shards, on a single server, a cluster and behind Sentinel."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis.crc import key_slot

from mumd.errors import MumdError, Unavailable
from mumd.settings.state import CLUSTER_SHARDS
from mumd.state.profiles.keys import PROFILES, TOMBSTONES
from mumd.state.redis import client
from mumd.state.redis.keys import shard_prefixes
from mumd.state.redis.lease import Presence
from mumd.state.redis.meta import Meta
from mumd.state.redis.namespace import prepare
from mumd.state.redis.transaction import transact, transaction
from tests.helpers import open_store, wait_until

USERS = [b"user%d" % number for number in range(6000)]


@pytest.fixture
def store(cluster_place):
    with open_store(cluster_place) as store:
        prepare(store)
        yield store


def count_once(changes):
    return [change.add("count") for change in changes]


def fill(store):
    numbers = store.shard_of(USERS)

    def write(changes):
        for change in changes:
            own = (user for user, n in zip(USERS, numbers, strict=True) if n == change.shard.number)
            change.write_fields(change.keys[PROFILES], {user: user.upper() for user in own})

    transact(store, write)


@pytest.mark.parametrize(("shards", "primaries"), [(3, 3), (8, 2), (8, 4), (12, 3), (12, 6), (256, 16)])
def test_shards_fall_evenly_on_a_balanced_cluster(shards, primaries):
    slots = [key_slot(prefix.encode()) for prefix in shard_prefixes("mumd", shards)]
    assert Counter(slot * primaries // 16384 for slot in slots) == dict.fromkeys(
        range(primaries), shards // primaries
    )


def test_the_primary_that_holds_the_model_gets_the_fewest_shards():
    primaries = [key_slot(prefix.encode()) * 3 // 16384 for prefix in shard_prefixes("mumd", CLUSTER_SHARDS)]
    assert Counter(primaries) == {0: 3, 1: 2, 2: 3} and primaries[0] == 1


def test_any_node_leads_to_the_same_shards(store, cluster, cluster_place):
    fill(store)
    for node in cluster.nodes:
        with open_store(cluster_place | {"redis": f"{node.url}?protocol=3"}) as other:
            assert other.read_fields(PROFILES, [*USERS, b"nobody"]) == [*map(bytes.upper, USERS), None]
    assert len(store.shards) == 8 and len({meta.text("uuid") for meta in Meta.read_all(store)}) == 1


def test_the_number_of_shards_is_fixed_when_the_state_is_made(place):
    with open_store(place) as early_reader, open_store(place | {"shards": 4}) as store:
        assert len(early_reader.shards) == 1
        prepare(store)
        assert len(early_reader.shards) == 4
    with open_store(place | {"shards": 2}) as store, pytest.raises(MumdError, match="--shards 4"):
        prepare(store)


def test_a_locked_shard_holds_up_no_other(store):
    busy, rounds = store.shards[3], []
    busy.one("SET", busy.keys.lock, "another writer")

    def body(changes):
        rounds.append([change.shard for change in changes])
        busy.one("DEL", busy.keys.lock)
        return count_once(changes)

    assert transact(store, body) == dict.fromkeys(range(8), 1)
    assert [len(shards) for shards in rounds] == [7, 1] and rounds[1] == [busy]


def test_a_writer_leaves_most_of_many_shards_to_the_others(own_redis):
    with open_store({"redis": own_redis(), "shards": 40}) as store:
        prepare(store)
        held = transact(store, lambda changes: [len(store.one("KEYS", "*:lock"))] * len(changes))
    assert list(held) == list(range(40)) and max(held.values()) == 16


def test_a_shard_that_was_overtaken_is_done_again(store):
    def body(changes):
        if len(changes) > 1:
            store.shards[5].one("HINCRBY", store.shards[5].keys.meta, "count", 10)
            store.shards[5].one("DEL", store.shards[5].keys.lock)
        return count_once(changes)

    assert transact(store, body) == dict.fromkeys(range(8), 1) | {5: 11}


def test_a_slow_writer_is_not_starved_by_one_with_a_backlog(store, monkeypatch):
    monkeypatch.setattr("mumd.state.redis.transaction.LOCK_MS", 50)
    stop = threading.Event()

    def busy():
        while not stop.is_set():
            transact(store, count_once)

    def slowly(changes):
        time.sleep(0.15)
        return [change.add("slow") for change in changes]

    with ThreadPoolExecutor() as threads:
        other = threads.submit(busy)
        try:
            assert transact(store, slowly) == dict.fromkeys(range(8), 1)
        finally:
            stop.set()
    other.result()


def test_writers_lose_no_update_while_slots_move(store, cluster):
    stop = threading.Event()

    def write():
        commits = 0
        while not stop.wait(0.005):
            commits += bool(transact(store, count_once))
        return commits

    fill(store)
    with ThreadPoolExecutor() as threads:
        writers = [threads.submit(write) for _ in range(2)]
        try:
            for shard in store.shards[:3]:
                cluster.move_slot(shard.slot)
        finally:
            stop.set()
    commits = sum(writer.result() for writer in writers)
    assert commits and [meta.count("count") for meta in Meta.read_all(store)] == [commits] * 8


def test_reads_follow_a_slot_that_is_half_moved(store, cluster):
    fill(store)
    for _ in cluster.moving_slot(store.home.slot):
        assert store.read_fields(PROFILES, USERS[:100]) == [user.upper() for user in USERS[:100]]
        assert Meta.read(store)


def test_a_scan_gives_each_entry_once_though_its_slot_moves(store, cluster):
    store.one("HSET", store.keys[PROFILES], *client.in_turn(USERS, USERS))
    found = []
    for number, page in enumerate(store.scan(store.keys[PROFILES], count=500)):
        found += page[::2]
        if number in (2, 5):
            cluster.move_slot(store.home.slot)
    assert sorted(found) == sorted(USERS)


def test_the_learner_keeps_its_lease_through_a_slot_move_and_loses_it_on_leaving(store, cluster):
    with Presence(store, lambda: (0, 0)) as other:
        with Presence(store, lambda: (0, 0)) as learner:
            assert learner.claim_lease()
            cluster.move_slot(store.home.slot)
            assert not other.claim_lease()
        wait_until(other.claim_lease, 4)


def commits_again(store):
    try:
        return transact(store, count_once)
    except Unavailable:
        return None


def test_a_store_outlives_the_failover_of_the_node_that_it_was_given(store, cluster):
    given = cluster.nodes[0]
    if given not in cluster.primaries:
        given.kill()
    else:
        cluster.fail_over(given)
    assert len(wait_until(lambda: commits_again(store))) == 8


def test_a_store_follows_a_failover_by_sentinel(sentinels):
    with open_store({"redis": sentinels.url.replace("//", "//127.0.0.1:1,")}) as store:
        prepare(store)
        transact(store, count_once)
        sentinels.cut_replication(sentinels.primaries[0])
        assert transact(store, count_once) == {0: 2}
        sentinels.fail_over(sentinels.primaries[0])
        assert wait_until(lambda: commits_again(store)) == {0: 2}  # the second commit was lost


def test_only_a_transaction_that_asks_gets_through_to_a_full_server(own_redis):
    with open_store({"redis": own_redis()}) as store:
        prepare(store)
        store.one("CONFIG", "SET", "maxmemory", 1)
        with pytest.raises(Unavailable, match="out of memory"):
            transact(store, count_once)
        with transaction(store, when_full=True) as change:
            change.write("SADD", change.keys[TOMBSTONES], b"\0\xff")
        assert transact(store, count_once, when_full=True) == {0: 1}
        assert store.one("SMEMBERS", store.keys[TOMBSTONES]) == [b"\0\xff"]
