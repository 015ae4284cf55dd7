"""What a release stored must open whole in every later one. Never make these files again.

`make_fixture.py` says what a folder holds, and makes that of a new format. Format 1 has one shard and
none of its extra events. `answers.json` has what the release said of the state.
"""

import json
import shutil
from collections import Counter
from pathlib import Path

import msgspec
import polars as pl
import pytest

import mumd
from mumd.state.redis.keys import FORMAT
from tests.helpers import counts_in, open_store, post_counts, restore
from tests.state.snapshots.test_snapshots import bring_back

FORMAT_1 = Path(__file__).parent / "format-1"
POSTS_FILE = FORMAT_1 / "posts.jsonl.zst"
POSTS = pl.read_ndjson(POSTS_FILE)


@pytest.fixture(params=range(1, FORMAT + 1))
def stored(request):
    return FORMAT_1.with_name(f"format-{request.param}")


def answers_of(profiles):
    answers = {name: getattr(profiles, name)() for name in ("topics", "stories", "groups", "events")}
    answers |= {"profiles": sorted(profiles, key=lambda one: one.user), "posts": profiles.status().posts}
    answers |= {"texts": profiles.classify(POSTS["text"][:20]), "timeline": profiles.timeline()}
    answers["spring"] = profiles.get("wonk_1", since="2025-03-01", until="2025-06-01")
    answers["groups"].sort(key=lambda group: group.id)
    return json.loads(msgspec.json.encode(answers))


def stored_answers(folder):
    answers = json.loads((folder / "answers.json").read_text())
    answers["groups"].sort(key=lambda group: group["id"])
    for group in answers["groups"] if folder == FORMAT_1 else ():
        del group["share"]  # that release took it from a sample, which still had the forgotten user
    return answers


def assert_holds(found, expected):
    """A later release may add fields."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == pytest.approx(expected, abs=1e-3)


def assert_whole_and_going_on(place, folder):
    with mumd.Profiles(**place) as profiles:
        assert_holds(answers_of(profiles), stored_answers(folder))
    before = Counter(post_counts(place))
    assert mumd.replay(POSTS_FILE, **place).read_now == 0
    more = POSTS.with_columns(id="new" + pl.col("id"))
    skipped = mumd.replay(POSTS.reverse(), **place).posts.skipped
    assert skipped["repeat"] + skipped.get("forgotten", 0) == len(POSTS) and post_counts(place) == before
    assert mumd.replay(more, retrain_every=1000, **place).epoch > 1
    assert post_counts(place) == before + Counter(counts_in(POSTS.filter(pl.col("user") != "wonk_2")))


def test_the_embedded_state_opens(stored):
    shutil.copytree(stored / "state", "state")
    assert_whole_and_going_on({"state": "state"}, stored)


def test_the_full_backup_opens_on_a_cluster(stored, cluster_place):
    bring_back(cluster_place, stored / "full.mumd")
    assert_whole_and_going_on(cluster_place, stored)


def test_the_model_snapshot_opens(stored):
    restore({}, stored / "model.mumd")
    with mumd.Profiles() as profiles:
        texts = json.loads(msgspec.json.encode(profiles.classify(POSTS["text"][:20])))
    assert_holds(texts, stored_answers(stored)["texts"])
    assert mumd.replay(POSTS, frozen=True).epoch == 1 and post_counts({}) == counts_in(POSTS)


def test_a_reader_does_not_upgrade_under_old_workers():
    shutil.copytree(FORMAT_1 / "state", "state")
    with open_store({"state": "state"}) as store:
        report = {"id": "old", "learner": True, "posts_per_s": 0, "lag": 0, "time": 1e10}
        store.directory.one("HSET", "mumd:workers", "old", json.dumps(report))
        with pytest.raises(mumd.MumdError, match="older mumd are running"):
            post_counts({"state": "state"})
        assert store.directory.one("HGET", "mumd:meta", "format") == b"1"
