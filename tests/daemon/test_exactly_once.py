"""Every user's count equals an undisturbed run's, whatever happens on the way."""

import gzip
import itertools
import random
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import polars as pl
import pytest

import mumd
from mumd.errors import Refused, Unavailable
from mumd.model.topics.schedule import Schedule
from mumd.records import Batch, OffsetUpdate
from mumd.state.checkpoint.keys import POSITIONS
from mumd.state.checkpoint.recovery import KnownTombstones
from mumd.state.checkpoint.writer import Checkpoint, CheckpointWriter, FencingToken
from mumd.state.profiles.codec import Sums
from mumd.state.profiles.keys import PROFILES
from mumd.state.redis import transaction as transactions
from mumd.state.redis.client import Connection
from mumd.state.redis.meta import Meta
from mumd.state.redis.namespace import prepare
from tests.helpers import (
    MUMD,
    counts_in,
    flags,
    open_store,
    post_counts,
    redis_server,
    restore,
    status_of,
    wait_until,
)


def assert_counted_once(place, posts):
    assert post_counts(place) == counts_in(posts)
    with open_store(place) as store:
        sums = Sums.unpack(store.one("HVALS", store.keys[PROFILES]))
    assert pl.DataFrame({"user": sums.rows, "sum": sums.lifetime}).group_by(
        "user", maintain_order=True
    ).sum()["sum"].to_list() == pytest.approx(sums.posts.tolist(), rel=1e-6)


def test_a_replay_killed_at_random_moments_counts_every_post_once(posts, tmp_path):
    # Half the rows have no id, so that only the file's position protects them.
    posts.with_columns(id=pl.when(pl.int_range(pl.len()) % 2 == 0).then("id")).write_ndjson("posts.jsonl")
    place, dice = {"state": tmp_path / "state"}, random.Random(7)
    options = ["--warm-up", "1500", "--batch-size", "40", "--assignments", "out.csv", *flags(place)]
    command = [*MUMD, "replay", "posts.jsonl", *options]
    with open_store(place) as store:
        for moment in (dice.randrange(1000), 1500, *sorted(dice.sample(range(1600, 5000), 3))):
            replay = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            wait_until(lambda: Meta.read(store).count("read") >= moment)  # noqa: B023 - called at once
            time.sleep(dice.uniform(0, 0.02))
            replay.kill()
            assert replay.wait() == -signal.SIGKILL
    subprocess.run(command, check=True, capture_output=True)
    assert_counted_once(place, posts)
    assert status_of(place).posts.read == len(posts)
    rows = pl.read_csv("out.csv", infer_schema=False)  # a post that waits for a retraining has its row later
    assert Counter(rows[["user", "time"]].iter_rows()) == Counter(posts[["user", "time"]].iter_rows())


@pytest.mark.parametrize("reaches_redis", [False, True])
def test_a_fault_at_each_step_of_the_commit_loses_and_repeats_nothing(
    warm_place, posts, monkeypatch, reaches_redis
):
    send, commit, here = Connection.send, CheckpointWriter.commit, threading.local()
    plan = {"failing step": 0, "steps": 0}

    def counted_commit(writer, checkpoint):
        here.committing = checkpoint.posts is not None
        try:
            return commit(writer, checkpoint)
        finally:
            here.committing = False

    def failing_send(connection, commands):
        if getattr(here, "committing", False):
            plan["steps"] += 1
            if plan["steps"] == plan["failing step"]:
                if reaches_redis:
                    send(connection, commands)
                    connection.receive(len(commands))
                raise Unavailable("The connection broke.")
        send(connection, commands)

    monkeypatch.setattr(CheckpointWriter, "commit", counted_commit)
    monkeypatch.setattr(Connection, "send", failing_send)
    monkeypatch.setattr(transactions, "LOCK_MS", 50)
    for step in itertools.count(1):
        posts[: 20 * step].drop("id").write_ndjson("growing.jsonl")
        plan |= {"failing step": step, "steps": 0}
        outcome = mumd.replay(
            "growing.jsonl", frozen=True, snapshot_every=0, assignments="out.csv", **warm_place
        )
        assert_counted_once(warm_place, posts[: 20 * step])
        assert (outcome.posts.read, len(pl.read_csv("out.csv"))) == (20 * step, 20 * step)
        if plan["steps"] < step:
            break
    assert step > 5


def test_the_same_posts_again_renamed_or_overlapping_change_nothing(warm_place, posts, posts_file, tmp_path):
    def everything():
        with mumd.Profiles(**warm_place) as profiles:
            return list(profiles), profiles.topics(), profiles.stories()

    mumd.replay(posts_file, frozen=True, **warm_place)
    before = everything()
    shutil.copy(posts_file, "renamed.jsonl")
    (tmp_path / "packed.gz").write_bytes(gzip.compress(posts_file.read_bytes()))
    assert mumd.replay([posts_file, "renamed.jsonl", "packed.gz"], **warm_place).read_now == 0
    posts[1000:3000].write_ndjson("overlapping.jsonl")
    assert mumd.replay("overlapping.jsonl", **warm_place).posts.skipped == {"repeat": 2000}
    assert everything() == before


def test_workers_that_share_users_and_posts_lose_no_update(warm_place, posts):
    for number, share in enumerate((posts[:4000], posts[2000:], posts.reverse())):
        share.write_ndjson(f"{number}.jsonl")

    def work(number):
        return mumd.replay(f"{number}.jsonl", batch_size=100, frozen=True, **warm_place)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, range(3)))
    assert_counted_once(warm_place, posts)
    assert status_of(warm_place).posts.skipped == {"repeat": 8000}


def test_two_replays_of_one_file_at_once_count_its_rows_once(warm_place, posts):
    posts[:2000].drop("id").write_ndjson("posts.jsonl")
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda _: mumd.replay("posts.jsonl", batch_size=100, frozen=True, **warm_place), range(2)
            )
        )
    assert_counted_once(warm_place, posts[:2000])


@pytest.mark.parametrize(
    "mistake", [{"uuid": "another"}, {"epoch": 3}, {"learner": "ousted"}, {"before": "elsewhere"}], ids=str
)
def test_a_commit_with_a_stale_token_or_position_is_refused_whole(place, mistake):
    with open_store(place) as store:
        prepare(store)
        meta = Meta.read(store)
        facts = {"uuid": meta.text("uuid"), "epoch": 0, "learner": None, "before": None} | mistake
        move = OffsetUpdate("file", facts.pop("before"), "end")
        with pytest.raises(Refused):
            batch = Batch(offsets=[move], skipped=Counter(lang=1))
            CheckpointWriter(store, KnownTombstones(), True).commit(
                Checkpoint(FencingToken(**facts), batch=batch)
            )
        assert Meta.read(store).fields == meta.fields
        assert not store.one("EXISTS", store.keys[POSITIONS], store.keys.lock)


def test_a_writer_that_outlives_its_lock_and_is_overtaken_is_refused(place, monkeypatch):
    monkeypatch.setattr(transactions, "LOCK_MS", 20)
    with open_store(place) as store:
        prepare(store)
        with pytest.raises(Refused), transactions.transaction(store) as slow:
            slow.add("read", 1)
            with transactions.transaction(store) as quick:
                quick.add("read", 10)
        assert Meta.read(store).count("read") == 10


@pytest.mark.parametrize("delay", [0, 500])
def test_the_same_seed_gives_the_same_replay(posts_file, tmp_path, monkeypatch, delay):
    monkeypatch.setattr(Schedule, "swap_delay", lambda *_: delay)

    def replayed(name):
        mumd.replay(posts_file, state=name, warm_up=2000, batch_size=500, seed=3, assignments=f"{name}.csv")
        with mumd.Profiles(state=name) as profiles:
            assert profiles.status().epoch > 1, "the run should include a retraining"
            found = (
                list(profiles),
                profiles.topics(),
                profiles.stories(),
                profiles.groups(),
                profiles.events(),
            )
        return found, (tmp_path / f"{name}.csv").read_text()

    assert replayed("first") == replayed("second")


@pytest.mark.skipif(not shutil.which("redis-server"), reason="redis-server is not installed")
def test_a_commit_that_a_power_cut_tore_does_no_harm_when_the_server_replays_its_start(model_snapshot, posts):
    with tempfile.TemporaryDirectory() as folder:
        running = partial(redis_server, "redis-server", folder, "--appendfsync", "always")
        with running() as url:
            restore({"redis": url}, model_snapshot)
            mumd.replay(posts[:2000], frozen=True, redis=url)
        (log,) = Path(folder).rglob("*.incr.aof")
        log.write_bytes(log.read_bytes().rpartition(b"mumd:profiles")[0])
        for count in (4000, 6000):
            with running() as url:
                mumd.replay(posts[:count], frozen=True, redis=url)
                assert post_counts({"redis": url}) == counts_in(posts[:count])
