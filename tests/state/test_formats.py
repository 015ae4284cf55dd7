"""What the first release stored must open whole in every later one. Never make these files again.

They hold `posts.jsonl.zst`, a generated stream, after `mumd replay --warm-up 1000`, with topic 0 renamed and
wonk_2 forgotten. `answers.json` has what that release said of them.
"""

import json
import shutil
from pathlib import Path

import msgspec
import polars as pl
import pytest

import mumd
from tests.helpers import counts_in, flags, post_counts
from tests.helpers import mumd as run_mumd

FORMAT_1 = Path(__file__).parent / "format-1"
ANSWERS = json.loads((FORMAT_1 / "answers.json").read_text())
# That release took a group's share from a sample, which still had the forgotten user.
ANSWERS["groups"] = [
    {name: value for name, value in group.items() if name != "share"}
    for group in sorted(ANSWERS["groups"], key=lambda group: group["id"])
]
POSTS = pl.read_ndjson(FORMAT_1 / "posts.jsonl.zst")


def answers_of(profiles):
    answers = {name: getattr(profiles, name)() for name in ("topics", "stories", "groups", "events")}
    answers |= {"profiles": sorted(profiles, key=lambda one: one.user), "posts": profiles.status().posts}
    answers["groups"].sort(key=lambda group: group.id)
    return json.loads(msgspec.json.encode(answers | {"texts": profiles.classify(POSTS["text"][:20])}))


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


def assert_whole_and_going_on(place):
    with mumd.Profiles(**place) as profiles:
        assert_holds(answers_of(profiles), ANSWERS)
    assert mumd.replay(FORMAT_1 / "posts.jsonl.zst", **place).read_now == 0
    more = POSTS.with_columns(id="new" + pl.col("id"))
    outcome = mumd.replay(pl.concat([POSTS.reverse(), more]), retrain_every=1000, **place)
    assert outcome.posts.skipped["repeat"] == len(POSTS) and outcome.epoch > 1
    assert post_counts(place) == {user: 2 * n for user, n in counts_in(POSTS).items() if user != "wonk_2"}


def test_the_embedded_state_opens():
    shutil.copytree(FORMAT_1 / "state", "state")
    assert_whole_and_going_on({"state": "state"})


def test_the_full_backup_opens(place):
    run_mumd("snapshot", "restore", FORMAT_1 / "full.mumd", *flags(place))
    assert_whole_and_going_on(place)


def test_the_model_snapshot_opens():
    run_mumd("snapshot", "restore", FORMAT_1 / "model.mumd")
    with mumd.Profiles() as profiles:
        assert_holds(answers_of(profiles)["texts"], ANSWERS["texts"])
    assert mumd.replay(POSTS, frozen=True).epoch == 1 and post_counts({}) == counts_in(POSTS)
