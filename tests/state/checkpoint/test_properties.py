"""Random streams leave what a plain reference says that they should."""

import random
from collections import Counter

import pytest

from mumd.state.checkpoint.sweep import sweep
from mumd.state.profiles import erasure, pages
from mumd.state.redis.namespace import prepare
from mumd.state.snapshots.archive import open_archive
from mumd.state.snapshots.backup import save_full
from mumd.state.snapshots.full_restore import restore_full
from tests.helpers import open_store
from tests.state.checkpoint import shard_faults
from tests.state.checkpoint.simulation import Reference, Worker, random_events


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(pages, "PAGE", 5)
    monkeypatch.setattr(pages, "_MOST_UNLISTED", 2)


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_posts_repeats_edits_notices_forgets_restores_and_crashes(own_redis, tmp_path, seed):
    dice, stream = random.Random(seed), random_events(seed, 600, closures=seed % 2 == 0)
    place, reference, backup = (
        {"redis": own_redis(), "shards": 1 + seed % 3},
        Reference(),
        tmp_path / "full.mumd",
    )
    with open_store(place) as store:
        prepare(store)
        worker = Worker(store)

        def work_until(end):
            nonlocal worker
            while (at := int(worker.position or 0)) < end:
                worker.take(stream[at : min(at + dice.choice([1, 5, 40]), end)])
                if (chance := dice.random()) < 0.05:
                    reference.forget(user := str(dice.randrange(102, 108)))
                    erasure.forget(store, [user])
                elif chance < 0.15:
                    worker = Worker(store)

        for start in range(0, len(stream), 100):
            for event in stream[start : start + 100]:
                reference.take(event)
            work_until(start + 100)
            if start == 100:
                save_full(store, backup)
            elif start == 300:
                with open_archive(backup) as archive:
                    restore_full(store, archive, replace=True)
                worker = Worker(store)
                assert worker.position == "200"
                work_until(start + 100)
            sweep(store)
            reference.assert_matches(store)


def test_any_shard_may_fail_or_lose_its_last_writes_at_any_step(own_redis):
    url = own_redis()
    faults = sum((shard_faults.run(url, seed, shards=2 + seed % 3) for seed in range(3)), Counter())
    assert min(faults[kind] for kind in ("before", "after", "rollback")) >= 8
