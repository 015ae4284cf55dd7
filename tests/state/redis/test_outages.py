"""What a user sees when a URL is wrong or a server is away."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import mumd
from mumd.errors import MumdError, Unavailable
from mumd.state.redis.embedded import server_binary
from mumd.state.redis.meta import Meta
from mumd.state.redis.namespace import prepare
from mumd.state.redis.replication import await_replicas
from tests.helpers import counts_in, open_store, post_counts, restore, wait_until
from tests.state.servers import HOST, Cluster, Single, free_ports


@pytest.fixture
def single(tmp_path):
    with Single(tmp_path, server_binary()) as single:
        yield single


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("redis+sentinel://127.0.0.1:1", "HOST:PORT/NAME"),
        ("redis+sentinel://127.0.0.1:1,/name", "HOST:PORT/NAME"),
        ("redis+sentinel://:hunter2@127.0.0.1:port/name", "not a valid URL"),
        ("redis+sentinel://:hunter2@127.0.0.1:1/name", "Cannot reach Redis name of the Sentinels"),
        ("redis://:hunter2@127.0.0.1:1?colour=red", "unknown option"),
        ("redis://:hunter2@127.0.0.1:1", "Cannot reach"),
    ],
)
def test_a_wrong_url_ends_a_replay_at_once_and_shows_no_password(url, cause, posts):
    with pytest.raises(MumdError, match=cause) as failure:
        mumd.replay(posts[:5], redis=url)
    assert "hunter2" not in str(failure.value) and "<redis" not in str(failure.value)


def test_a_replica_without_its_primary_is_a_passing_fault_but_no_place_for_a_replay(single, posts):
    [node] = single.nodes
    node("REPLICAOF", HOST, *free_ports(1))
    with pytest.raises(MumdError, match="read only replica"):
        mumd.replay(posts[:5], redis=single.url)
    node("CONFIG", "SET", "replica-serve-stale-data", "no")
    with open_store({"redis": single.url}) as store, pytest.raises(Unavailable, match="Link with"):
        Meta.read(store)


def test_a_server_that_is_loading_is_a_passing_fault(single):
    [node] = single.nodes
    node("MSET", *(word for number in range(2000) for word in (number, "x" * 100)))
    node("CONFIG", "SET", "appendonly", "no")
    node("SAVE")
    node.kill()
    with (node.folder / "server.conf").open("a") as settings:
        settings.write("appendonly no\nkey-load-delay 300\nloading-process-events-interval-bytes 1024\n")
    with ThreadPoolExecutor() as threads, open_store({"redis": single.url}) as store:
        started, causes = threads.submit(node.start), set()
        while not started.done():
            try:
                Meta.read(store)
            except Unavailable as fault:
                causes.add(str(fault))
    assert any("loading" in cause for cause in causes)


def test_a_cluster_with_a_password_that_is_down_is_a_passing_fault(tmp_path):
    with Cluster(tmp_path, primaries=1, replicas=False) as cluster:
        [node] = cluster.nodes
        node("ACL", "SETUSER", "mumd", "on", ">p@ss", "~*", "+@all")
        place = {"redis": cluster.url.replace("//", "//mumd:p%40ss@")}
        with open_store(place) as store:
            prepare(store)
            assert store.one("ACL", "WHOAMI") == b"mumd"
            node("CLUSTER", "DELSLOTS", 0)
            wait_until(lambda: b"cluster_state:fail" in node("CLUSTER", "INFO"))
            with pytest.raises(Unavailable, match="cluster is down"):
                Meta.read(store)


def test_a_replay_outlives_a_restart_of_redis(single, model_snapshot, posts):
    place, restarted = {"redis": single.url}, threading.Event()
    restore(place, model_snapshot)
    posts.write_ndjson("posts.jsonl")

    def restart():
        with open_store(place) as store:
            wait_until(lambda: Meta.read(store).count("scored"))
        single.nodes[0].kill()
        time.sleep(0.5)
        single.settle()
        with open_store(place) as store:
            if Meta.read(store).count("scored") < len(posts):
                restarted.set()

    with ThreadPoolExecutor() as threads:
        threads.submit(restart)
        mumd.replay("posts.jsonl", frozen=True, batch_size=100, **place)
    assert restarted.is_set() and post_counts(place) == counts_in(posts)


def test_a_replica_that_is_cut_off_is_reported(sentinels, monkeypatch):
    monkeypatch.setattr("mumd.state.redis.replication._PATIENCE_SECONDS", 1.5)
    with open_store({"redis": sentinels.url}) as store:
        prepare(store)
        assert await_replicas(store) == []
        sentinels.cut_replication(sentinels.primaries[0])
        assert "has not confirmed" in await_replicas(store)[0]


def test_a_sentinel_that_is_given_as_a_server_is_named(sentinels):
    with pytest.raises(MumdError, match="is a Sentinel"):
        post_counts({"redis": sentinels.sentinels[0].url})
