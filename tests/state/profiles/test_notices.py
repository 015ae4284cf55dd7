"""Deleted posts, and accounts that are hidden or deleted."""

import msgspec
import pytest

import mumd
from mumd.records import AccountChange, Deletion, HandleChange
from mumd.state.profiles import lookup
from mumd.state.redis.namespace import prepare
from tests.helpers import open_store, post_counts, restore
from tests.state.checkpoint.simulation import START, Post, Worker
from tests.state.profiles.tweets import GOAL, account, deletion, in_redis, replay, tweet

KEPT = [tweet(1, text=GOAL), tweet(2, text=GOAL, day=1)]
DOOMED = tweet(3, day=900)
EDIT = tweet(4, day=901, edit_history={"initial_tweet_id": "3", "edit_tweet_ids": ["3", "4"]})


def answers(place):
    with mumd.Profiles(**place) as profiles:
        profile = msgspec.structs.replace(profiles["424242"], group=None)
        return profile, {topic.id: topic.posts for topic in profiles.topics() if topic.posts}


@pytest.mark.parametrize(
    "files",
    [
        [[DOOMED], [deletion(3)]],
        [[deletion(3)], [DOOMED]],
        [[DOOMED, deletion(3)]],
        [[DOOMED], [deletion(3, None)], [DOOMED, KEPT[0]]],
        [[deletion(3, None)], [DOOMED]],
        [[DOOMED, EDIT], [deletion(4)]],
        [[DOOMED], [deletion(4)], [EDIT]],
        [[EDIT], [deletion(3)]],
    ],
    ids=[
        "after",
        "before",
        "together",
        "no author",
        "no author first",
        "by edit",
        "by edit first",
        "edit only",
    ],
)
def test_a_deleted_post_leaves_no_trace(warm, files):
    replay(warm, KEPT)
    before = answers(warm)
    for records in files:
        counts = replay(warm, records, frozen=False)
    assert answers(warm) == before
    assert counts.scored == 2 and counts.skipped["deleted"] >= 1
    assert b"xyzzy" not in in_redis(warm)


def test_a_notice_deletes_only_its_authors_post_and_an_emptied_profile_goes(warm):
    replay(warm, [tweet(1), tweet(1, "5", "Stays")])
    replay(warm, [deletion(1)])
    assert post_counts(warm) == {"5": 1}
    assert b"vanishing" not in in_redis(warm).lower()


def test_a_deletion_notice_removes_a_waiting_post(empty):
    counts = replay(empty, [tweet(1, text=GOAL), tweet(2), deletion(2), deletion(2)], batch_size=2)
    assert (counts.read, counts.waiting, counts.skipped) == (2, 1, {"deleted": 1})
    assert b"xyzzy" not in in_redis(empty)


@pytest.mark.parametrize("batch_size", [1, 100])
def test_a_deleted_account_is_erased_and_counts_again_once_it_is_back(warm, batch_size):
    replay(warm, [tweet(1), account("user_delete"), tweet(2)], batch_size=batch_size, frozen=False)
    assert post_counts(warm) == {}
    assert not any(trace in in_redis(warm) for trace in (b"xyzzy", b"424242", b"anishing"))
    replay(warm, [tweet(3), account("user_undelete"), tweet(4), tweet(5)], batch_size=batch_size)
    assert post_counts(warm) == {"424242": 2}


def test_a_hidden_account_is_shown_to_no_reader_until_every_notice_is_lifted(empty, model_snapshot, posts):
    restore((place := empty) | {"shards": 3}, model_snapshot)
    replay(place, [tweet(id) for id in range(1, 10)])
    replay(place, [account("user_suspend"), account("user_protect"), tweet(10), account("user_unsuspend")])
    with mumd.Profiles(**place) as profiles:
        assert (profiles.get("424242"), profiles.get("vanishing"), list(profiles)) == (None, None, [])
        assert profiles.get("424242", since="2020-01-01") is None
        assert not [post for topic in profiles.topics() for post in profiles.topic(topic.id).examples]
    replay(place, [account("user_unprotect")])
    assert post_counts(place) == {"424242": 10}


def test_dated_notices_apply_by_their_dates_and_a_handle_may_come_before_the_first_post(empty):
    with open_store(empty) as store:
        prepare(store)
        worker = Worker(store)
        worker.take([HandleChange("1", "new.name", START + 9), HandleChange("1", "old.name", START)])
        worker.take(
            [AccountChange("1", "any", True, START + 5), AccountChange("2", "deleted", True, START + 5)]
        )
        worker.take([Post("1", "1"), Post("2", "2"), Deletion("9", "2")])
        worker.take([AccountChange("1", "takendown", time=START), AccountChange("2", "deleted", time=START)])
        assert lookup.handles_of(store, ["1", "2"]) == {"1": "new.name", "2": None}
        assert lookup.find(store, ["@New.Name"])[1] == ["1"]
        worker.take([AccountChange("1", "takendown", time=START + 6)])
        assert lookup.handles_of(store, ["1", "2"]) == {"2": None}
