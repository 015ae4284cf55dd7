"""A seeded run of faults against three workers on six partitions, and the audit that follows it."""

import random
import resource
import signal
import time
from collections import Counter
from contextlib import ExitStack, contextmanager

import numpy as np

from mumd.state.checkpoint.keys import OUTBOX
from mumd.state.models.storage import read_model
from mumd.state.profiles import lookup
from mumd.state.profiles.codec import Sums
from mumd.state.redis.meta import Meta
from mumd.state.snapshots.archive import PARTIAL, open_archive
from mumd.state.snapshots.model_snapshots import SUFFIX
from tests.consumers.kafka.deployment import Deployment
from tests.consumers.kafka.feed import Feed
from tests.consumers.kafka.output import audit_output
from tests.helpers import mumd as run_mumd
from tests.state.servers import Cluster, Sentinels, Single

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
        self.forgotten, self.bytes_lost = set(), 0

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
        self._any_primary().kill()
        self._hold(0.5)
        self._it.redis.settle()

    def stall_redis(self):
        with frozen(self._any_primary().process):
            self._hold(REDIS_TIMEOUT + 0.5)
        self._it.redis.settle()

    def fill_redis(self):
        (primary := self._any_primary())("CONFIG", "SET", "maxmemory", 1)
        self._hold(1)
        primary("CONFIG", "SET", "maxmemory", 0)

    def fill_the_disk_of_redis(self):
        with disk_full((primary := self._any_primary()).process):
            self._it.wait_for(lambda: primary.client.info()["aof_last_write_status"] == "err")
            self._hold(0.5)

    def fill_the_disk_of_snapshots(self):
        def failures():
            return sum(worker.metric("mumd_snapshot_failures") or 0 for worker in self._it.workers)

        self._wait_for_workers()
        before = failures()
        with disk_full(*(worker.process for worker in self._it.workers)):
            self._it.wait_for(lambda: failures() > before)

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
        self._it.stop(accepting)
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

    def _any_primary(self):
        return self._chance.choice(self._it.redis.primaries)


class SingleFaults(Faults):
    """On one Redis and one broker."""

    servers = Single

    def cut_the_power_to_redis(self):
        """The end of its log, which it had acknowledged but not yet synced, is lost."""
        node, log = self._any_primary(), self._redis_log()
        synced = log.stat().st_size
        self._hold(0.5)
        node.kill()
        if log == self._redis_log():
            with log.open("r+b") as file:
                file.truncate(self._chance.randint(synced, log.stat().st_size))
        node.start()

    def restart_the_broker(self):
        with self._feed.paused:
            self._it.broker.kill()
            self._hold(0)
            self._it.broker.start()

    def _redis_log(self):
        return max(self._it.folder.rglob("*.incr.aof"), key=lambda log: log.stat().st_mtime)


class SentinelFaults(Faults):
    """On a replicated Redis and three brokers."""

    servers = Sentinels

    def fail_over(self):
        self._it.redis.fail_over(self._any_primary())
        self._it.redis.settle()

    def fail_over_and_lose_writes(self):
        with self._losing_writes():
            self._hold(1)
            self._it.wait_until_past(self._feed.ends())

    def lose_writes_on_an_idle_stream(self):
        with ExitStack() as idle:
            with self._losing_writes():
                self._feed.send(100)
                idle.enter_context(self._feed.paused)
                self._it.wait_until_past(self._feed.ends())
            self._it.wait_until_past(self._feed.ends())

    def lose_the_writes_of_a_forget(self):
        """A forget that is not acknowledged is run again, as its message says."""
        user = self._chance.choice(self._feed.truth()[1]).user
        command = ["forget", user, "--redis", self._it.redis.url, "--snapshots", self._it.snapshots]
        with self._losing_writes():
            was_acknowledged = run_mumd(*command, check=False).returncode == 0
        if not was_acknowledged:
            self._it.wait_for(lambda: run_mumd(*command, check=False).returncode == 0)
        self.forgotten.add(user)

    def lose_a_broker(self):
        self._it.wait_for(self._it.broker.in_sync)
        (broker := self._chance.choice(self._it.broker.brokers)).kill()
        self._hold(5)
        self._it.wait_until_past(self._feed.ends())
        broker.start()

    @contextmanager
    def _losing_writes(self):
        primary = self._any_primary()
        replica = self._it.redis.cut_replication(primary)
        yield
        self.bytes_lost += (
            primary.replication["master_repl_offset"] - replica.replication["master_repl_offset"]
        )
        self._it.redis.fail_over(primary)
        self._it.redis.settle()


class ClusterFaults(SentinelFaults):
    """On three primaries with a replica each, and three brokers."""

    servers = Cluster

    def move_slots(self):
        for shard in self._chance.sample(self._it.ask(lambda store: store.shards), 2):
            self._move(shard)

    def move_the_home_shard(self):
        self._move(self._it.ask(lambda store: store.home))

    def _move(self, shard):
        for _ in self._it.redis.moving_slot(shard.slot):
            time.sleep(self._chance.uniform(0, 0.1))
        self._it.redis.settle()


def kinds_of(faults):
    return [name for name in dir(faults) if name[0] != "_" and name != "servers"]


def schedule(kinds, count, chance):
    """Every kind once, in a shuffled order, before any comes again."""
    return [kind for _ in range(0, count, len(kinds)) for kind in chance.sample(kinds, len(kinds))][:count]


def run_faults(broker, folder, count, seed, rate, linger=0.0, report=print, setup=SingleFaults, only=()):
    chance, options = random.Random(seed), f"?socket_timeout={REDIS_TIMEOUT}"
    flags = [*FLAGS, "--output-topic", output := broker.create_topic(3)]
    with Deployment(broker, folder, PARTITIONS, flags, options, setup.servers) as deployment:
        for _ in range(WORKERS):
            deployment.add_worker()
        with Feed(deployment, seed, rate) as feed:
            feed.send(WARM_UP)
            faults = setup(deployment, feed, chance, linger)
            deployment.wait_for(lambda: deployment.count("scored"), 600)  # the kernels may need compiling
            for number, kind in enumerate(schedule(only or kinds_of(setup), count, chance), 1):
                began = time.monotonic()
                getattr(faults, kind)()
                deployment.redis.settle()  # a fault may have set off a failover
                ended = time.monotonic()
                deployment.wait_until_past([end + 1 for end in feed.ends()])
                recovery = time.monotonic() - ended
                report(f"{number:3} {kind:30} {ended - began:5.1f} s, caught up in {recovery:4.1f} s")
        deployment.wait_until_past(feed.ends())
        deployment.wait_for(lambda: not deployment.ask(lookup.totals).waiting)
        deployment.wait_for(lambda: not deployment.ask(undelivered))
        # A worker that the last fault started may not yet be listening for signals.
        deployment.wait_for(lambda: all(worker.said("reading partitions") for worker in deployment.workers))
        for worker in list(deployment.workers):
            deployment.stop(worker)
        totals = audit(deployment, feed, faults.forgotten)
        repeats = audit_output(broker, output, feed.truth()[1], faults.forgotten)
        return totals | {"sent_twice": repeats, "bytes_lost_in_failovers": faults.bytes_lost}


def undelivered(store):
    return sum(count for [count] in store.ask_all(lambda keys: [("HLEN", keys[OUTBOX])]))


def audit(deployment, feed, forgotten):
    """Every user has exactly their posts, and sums that are exactly those of the posts' records."""
    offered, posts = feed.truth()
    store, kept = deployment.store, [post for post in posts if post.user not in forgotten]
    pages = list(lookup.pages(store))
    users = [user for page in pages for user in page[0]]
    sums = Sums.unpack([value for page in pages for value in page[1]])
    assert dict(zip(users, sums.posts.tolist(), strict=True)) == Counter(post.user for post in kept)
    history = lookup.history(store, users)
    dated = [(users[row], at) for row, at in zip(history.rows, history.times, strict=True) if at == at]
    assert sorted(dated) == sorted((post.user, post.time) for post in kept if post.time)
    difference = np.zeros((len(users), sums.topics.max() + 1))
    difference[sums.rows, sums.topics] = sums.lifetime
    np.testing.assert_allclose(difference.sum(1), sums.posts, rtol=1e-9)
    np.subtract.at(difference, (history.rows[:, None], history.topics), history.weights)
    np.testing.assert_allclose(difference, 0, atol=1e-6)
    assert set(sums.topics.tolist()) <= {topic.id for topic in read_model(store).register}
    totals = lookup.totals(store)
    assert totals.read == totals.scored + totals.skipped.total()
    # A batch's unreadable records have no position of their own, so lost writes can count them again.
    unreadable = sum(not sent.user for partition in feed.partitions for sent in partition if sent)
    recounted = totals.skipped["invalid_json"] - unreadable
    assert totals.read - recounted == offered and (recounted >= 0 if store.shards[1:] else not recounted)
    assert forgotten or totals.scored == len(posts)
    assert not [worker.log for worker in deployment.retired if worker.said("Traceback")]
    for snapshot in deployment.snapshots.glob(f"*{SUFFIX}"):
        with open_archive(snapshot) as archive:
            archive.verify()
    counts = {"messages": offered, "posts": len(kept), "users": len(users), "forgotten": len(forgotten)}
    return counts | {"rejects_recounted": recounted, "epoch": Meta.read(store).count("epoch")}
