"""A running worker notices by itself that Redis has gone back in time."""

import redis

from mumd.state.profiles import erasure
from tests.daemon.live import worker
from tests.helpers import counts_in, post_counts, restore, status_of, wait_until
from tests.state.checkpoint.shard_faults import copy_keys


def test_an_idle_worker_reads_again_what_one_shard_has_lost(own_redis, model_snapshot, posts):
    restore((place := {"redis": own_redis()}) | {"shards": 3}, model_snapshot)
    with worker(place, frozen=True) as job, redis.Redis.from_url(place["redis"]) as client:
        prefix = job.store.shards[1].keys.prefix
        job.source.send(posts[:500])
        wait_until(lambda: job.metrics.scored == 500)
        copy_keys(client, prefix, "replica:")
        job.source.send(posts[500:2000])
        wait_until(lambda: job.metrics.scored == 2000)
        copy_keys(client, "replica:", prefix)
        wait_until(lambda: job.metrics.refusals and status_of(place).posts.scored == 2000)
    assert post_counts(place) == counts_in(posts[:2000])
    assert (status_of(place).posts.read, status_of(place).posts.skipped) == (2000, {})


def test_a_worker_puts_back_an_erasure_that_its_only_shard_has_lost(own_redis, model_snapshot, posts):
    restore(place := {"redis": own_redis()}, model_snapshot)
    with worker(place, frozen=True) as job, redis.Redis.from_url(place["redis"]) as client:
        job.source.send(posts[:500])
        wait_until(lambda: job.metrics.scored == 500)
        copy_keys(client, "mumd:", "replica:")
        erasure.forget(job.store, ["wonk_1"])
        wait_until(lambda: job.tombstones.count)
        copy_keys(client, "replica:", "mumd:")
        wait_until(lambda: "wonk_1" not in post_counts(place))
    assert post_counts(place) == {user: n for user, n in counts_in(posts[:500]).items() if user != "wonk_1"}
