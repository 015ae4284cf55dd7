import json
import subprocess
import sys
from collections import Counter

import msgspec
import polars as pl
import pytest

import mumd
from mumd.errors import MumdError
from mumd.model.views import Topic
from mumd.query.export import export
from mumd.state.models.topic_names import rename_topic
from tests.helpers import flags, open_store, write_lines
from tests.helpers import mumd as run_mumd

TEXT = "rocket orbit telescope"


def tweet(id, user, handle, day, text=TEXT):
    time = f"Mon Jan {day:02} 10:00:00 +0000 2024"
    return {
        "id_str": str(id),
        "user": {"id_str": user, "screen_name": handle},
        "created_at": time,
        "text": text,
    }


def call_function(store, user):
    reply = store.one("FCALL_RO", "mumd_v1_profile", 0, store.keys.namespace, user)
    return reply and json.loads(reply)


def test_a_profile_shows_what_its_user_posts_about(replayed_state):
    with mumd.Profiles(state=replayed_state) as profiles:
        fan, cook = profiles.get_many(["terrace_1", "homebody_1"])
        status, groups = (
            profiles.status(),
            Counter((p.user.split("_")[0], p.group) for p in profiles if p.posts > 30),
        )
    assert sum(topic.share for topic in fan.topics) == pytest.approx(100)
    assert sum(topic.recent for topic in fan.topics) == pytest.approx(100)
    cooks_shares = {topic.id: topic.share for topic in cook.topics}
    assert sum(min(topic.share, cooks_shares.get(topic.id, 0)) for topic in fan.topics) < 25
    assert fan.group != cook.group and max(groups.values()) > 10
    assert status.posts.read == 20_000 == status.posts.scored + sum(status.posts.skipped.values())


def test_the_redis_function_agrees_with_the_python_reader_through_merges_and_names(warm_place, posts_file):
    mumd.replay(posts_file, frozen=True, **warm_place)
    with open_store(warm_place) as store:
        first, second = (topic.id for topic in mumd.Profiles.of(store).get("wonk_1").topics[:2])
        store.one(
            "HSET", store.keys.topics, first, msgspec.json.encode(Topic(first, "", [], "merged", second))
        )
        rename_topic(store, second, 'Polls & "votes"')
        expected, found = mumd.Profiles.of(store).get("wonk_1"), call_function(store, "@WONK_1")
        assert call_function(store, "nobody") is None
    assert (found["user"], found["posts"], found["handle"]) == ("wonk_1", expected.posts, None)
    assert found["topics"][0]["label"] == 'Polls & "votes"'
    fields = ("id", "label", "share", "recent")
    assert {topic["id"]: [topic[name] for name in fields] for topic in found["topics"]} == {
        topic.id: pytest.approx([getattr(topic, name) for name in fields], abs=1e-4)
        for topic in expected.topics
    }


def test_a_user_who_changes_handle_stays_one_user_whatever_the_order(warm_place, tmp_path):
    tweets = [
        tweet(1, "7", "Old", 1),
        tweet(3, "7", "New", 3),
        tweet(2, "7", "Old", 2),
        tweet(4, "8", "Other", 4),
    ]
    mumd.replay(write_lines(tmp_path / "tweets.json", tweets), batch_size=1, **warm_place)
    with open_store(warm_place) as store:
        by_id, by_handle, former, other = mumd.Profiles.of(store).get_many(["7", "@nEW", "Old", "other"])
        assert call_function(store, "new")["handle"] == "New"
    assert by_id == by_handle == former and (by_id.posts, by_id.handle, other.user) == (3, "New", "8")


def test_a_topics_name_lasts_through_more_learning(warm_place, posts_file):
    run_mumd("topics", "rename", 0, "[bold]Mine", *flags(warm_place))
    mumd.replay(posts_file, frozen=True, **warm_place)
    assert "[bold]Mine" in run_mumd("topics", "--all", *flags(warm_place)).stdout
    with open_store(warm_place) as store, pytest.raises(MumdError, match="no topic 9999"):
        rename_topic(store, 9999, "none")


def test_users_text_stays_text_in_the_terminal_csv_and_keys(warm_place, tmp_path):
    names = ["=cmd()", "\x1b[31m[bold]\x9b", "a:b*{c}"]
    mumd.replay(write_lines(tmp_path / "odd.jsonl", [{"user": n, "text": TEXT} for n in names]), **warm_place)
    shown = run_mumd("profile", *names, *flags(warm_place)).stdout
    assert "\\u001b[31m[bold]\\u009b" in shown and "\x1b" not in shown
    with open_store(warm_place) as store:
        export(mumd.Profiles.of(store).frames("profiles"), tmp_path / "out.csv")
        keys = {key.decode() for key in store.one("KEYS", f"{store.keys.namespace}*")}
        assert keys <= {*store.keys.types, store.keys.lease, store.keys.workers}
    assert set(pl.read_csv("out.csv")["user"]) == {"'=cmd()", *names[1:]}


def test_the_reader_loads_neither_the_model_libraries_nor_the_daemon(replayed_state):
    program = (
        f"import sys, mumd; assert mumd.Profiles(state={str(replayed_state)!r}).get('wonk_1');"
        "print([name for name in ('gensim', 'numba', 'polars', 'mumd.daemon') if name in sys.modules])"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
