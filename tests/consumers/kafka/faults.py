"""A seeded run of faults against three workers on six partitions, and the audit that follows it."""

import random
import resource
import signal
import time
from contextlib import contextmanager

import numpy as np
import redis

from mumd.state.profiles.codec import Sums
from mumd.state.snapshots.archive import PARTIAL, open_archive
from mumd.state.snapshots.model_snapshots import SUFFIX
from tests.consumers.kafka.deployment import KEYS, Deployment
from tests.consumers.kafka.feed import Feed

WORKERS, PARTITIONS, WARM_UP = 3, 6, 3000
# Shorter than the defaults, so that a fault outlasts them in seconds.
SESSION_SECONDS, REDIS_TIMEOUT = 2, 1.5
FLAGS = ["--warm-up", WARM_UP, "--kafka-session-timeout", SESSION_SECONDS, "--snapshot-every", 1]


@contextmanager
def frozen(*processes):
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(signal.SIGCONT)


@contextmanager
def disk_full(*processes):
    for process in processes:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100, resource.RLIM_INFINITY))
    yield
    for process in processes:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


class Faults:
    """Each public method is a fault. `linger` is the most seconds by which one outlasts its least."""

    def __init__(self, deployment, feed, chance, linger):
        self._it, self._feed, self._chance, self._linger = deployment, feed, chance, linger

    def kill_a_worker(self):
        self._replace(self._any_worker())

    def kill_the_learner(self):
        self._replace(self._it.learner())

    def kill_during_a_snapshot(self):
        deadline = time.monotonic() + 120
        while time.monotonic() < deadline:
            learner, before = self._it.learner(), self._unfinished_snapshots()
            looked = time.monotonic()
            while not self._unfinished_snapshots() - before and time.monotonic() < looked + 3:
                time.sleep(0.0002)
            with frozen(learner.process):
                if self._unfinished_snapshots() - before:
                    return self._replace(learner)
        raise AssertionError("no snapshot was caught half written")

    def freeze_a_worker_until_evicted(self):
        worker = self._any_worker()
        with frozen(worker.process):
            self._hold(SESSION_SECONDS)
            self._it.wait_until_past(self._feed.ends())

    def join_and_leave(self):
        leaver, joiner = self._any_worker(), self._it.add_worker()
        self._it.wait_for(lambda: joiner.said("reading partitions"))
        self._it.stop(leaver)

    def restart_redis(self):
        self._it.redis.kill()
        self._hold(0.5)
        self._it.redis.start()

    def cut_the_power_to_redis(self):
        """The end of its log, which it had acknowledged but not yet synced, is lost."""
        log = self._redis_log()
        synced = log.stat().st_size
        self._hold(0.5)
        self._it.redis.kill()
        if log == self._redis_log():
            with log.open("r+b") as file:
                file.truncate(self._chance.randint(synced, log.stat().st_size))
        self._it.redis.start()

    def stall_redis(self):
        with frozen(self._it.redis.process):
            self._hold(REDIS_TIMEOUT + 0.5)

    def fill_redis(self):
        self._it.redis.client.config_set("maxmemory", 1)
        self._hold(1)
        self._it.redis.client.config_set("maxmemory", 0)

    def fill_the_disk_of_redis(self):
        with disk_full(self._it.redis.process):
            self._it.wait_for(lambda: self._it.redis.client.info()["aof_last_write_status"] == "err")
            self._hold(0.5)

    def fill_the_disk_of_snapshots(self):
        def failures():
            return sum(worker.metric("mumd_snapshot_failures") or 0 for worker in self._it.workers)

        self._wait_for_workers()
        before = failures()
        with disk_full(*(worker.process for worker in self._it.workers)):
            self._it.wait_for(lambda: failures() > before)

    def restart_the_broker(self):
        with self._feed.paused:
            self._it.broker.kill()
            self._hold(0)
            self._it.broker.start()

    def let_retention_pass(self):
        """Every worker must stop and say why, and --accept-gap must record the exact loss."""
        self._wait_for_workers()
        workers, partition = list(self._it.workers), self._chance.randrange(PARTITIONS)
        with frozen(*map(self._it.retire, workers)):
            time.sleep(1.2)  # a fetch that the broker is holding would still be answered
            self._feed.send(100)
            cut = self._feed.ends()[partition]
            self._it.broker.delete_before(self._it.topic, partition, cut)
        for worker in workers:
            assert worker.wait() == 1 and worker.said("--accept-gap"), f"{worker.log} did not name the gap"
        reached, lost = self._it.offsets()[partition], self._it.count("notices:kafka_offsets_lost")
        self._feed.lose(partition, reached, cut)
        accepting = self._it.add_worker("--accept-gap")
        self._it.wait_for(lambda: self._it.count("notices:kafka_offsets_lost") == lost + cut - reached)
        self._it.stop(accepting)  # as the runbook says, or it would accept the next gap too
        for _ in workers:
            self._it.add_worker()

    def _any_worker(self):
        self._wait_for_workers()
        return self._chance.choice(self._it.workers)

    def _wait_for_workers(self):
        self._it.wait_for(lambda: all(worker.said("reading partitions") for worker in self._it.workers))

    def _replace(self, worker):
        self._it.retire(worker).kill()
        self._it.add_worker()

    def _hold(self, seconds):
        time.sleep(seconds + self._chance.uniform(0, self._linger))

    def _unfinished_snapshots(self):
        return set(self._it.snapshots.glob(f".*{PARTIAL}"))

    def _redis_log(self):
        return max(self._it.redis.folder.rglob("*.incr.aof"), key=lambda log: log.stat().st_mtime)


KINDS = [name for name in vars(Faults) if not name.startswith("_")]


def schedule(count, chance):
    """Every kind once, in a shuffled order, before any comes again."""
    return [kind for _ in range(0, count, len(KINDS)) for kind in chance.sample(KINDS, len(KINDS))][:count]


def run_faults(broker, folder, count, seed, rate, linger=0.0, report=print):
    chance = random.Random(seed)
    with Deployment(broker, folder, PARTITIONS, FLAGS, f"?socket_timeout={REDIS_TIMEOUT}") as deployment:
        for _ in range(WORKERS):
            deployment.add_worker()
        with Feed(deployment, seed, rate) as feed:
            feed.send(WARM_UP)
            faults = Faults(deployment, feed, chance, linger)
            deployment.wait_for(lambda: deployment.count("read"))
            for number, kind in enumerate(schedule(count, chance), 1):
                began = time.monotonic()
                getattr(faults, kind)()
                ended = time.monotonic()
                deployment.wait_until_past([end + 1 for end in feed.ends()])
                recovery = time.monotonic() - ended
                report(f"{number:3} {kind:30} {ended - began:5.1f} s, caught up in {recovery:4.1f} s")
        deployment.wait_until_past(feed.ends())
        deployment.wait_for(lambda: not deployment.redis.client.exists(KEYS.waiting))
        for worker in list(deployment.workers):
            deployment.stop(worker)
        return audit(deployment, feed)


def audit(deployment, feed):
    offered, truth = feed.truth()
    with redis.Redis.from_url(deployment.redis.url, protocol=2) as client:
        profiles = client.hgetall(KEYS.profiles)
    sums = Sums.unpack(list(profiles.values()))
    assert dict(zip(map(bytes.decode, profiles), sums.posts.tolist(), strict=True)) == truth
    np.testing.assert_allclose(np.bincount(sums.rows, sums.lifetime), sums.posts, rtol=1e-6)
    assert (deployment.count("read"), deployment.count("scored")) == (offered, truth.total())
    assert not [worker.log for worker in deployment.retired if worker.said("Traceback")]
    for snapshot in deployment.snapshots.glob(f"*{SUFFIX}"):
        with open_archive(snapshot) as archive:
            archive.verify()
    return {
        "messages": offered,
        "posts": truth.total(),
        "users": len(truth),
        "epoch": deployment.count("epoch"),
    }
