import shutil
from datetime import timedelta

import polars as pl
import pytest

import mumd
from mumd.state.models.topic_names import rename_topic
from tests.cli.running import run
from tests.helpers import write_lines
from tests.query.conftest import SPACE


@pytest.fixture
def own_profiles(replayed_state):
    """A copy of the generated state in the working folder, which the test may change."""
    with mumd.Profiles(
        state=shutil.copytree(replayed_state, "mumd-state", ignore=shutil.ignore_patterns("*.sock"))
    ) as profiles:
        yield profiles


def test_an_exact_name_comes_first_then_those_that_start_so_then_the_rest(warm_place, tmp_path):
    people = [("813286", "BarackObama", 9), ("7", "ObamaFoundation", 2), ("8", "Obama", 1), ("9", "Other", 5)]
    tweets = [
        {"id_str": f"{user}{number}", "user": {"id_str": user, "screen_name": handle}, "text": SPACE}
        for user, handle, posts in people
        for number in range(posts)
    ]
    mumd.replay(write_lines(tmp_path / "tweets.json", tweets), frozen=True, **warm_place)
    with mumd.Profiles(**warm_place) as profiles:
        assert [one.user for one in profiles.search("@obama")] == ["8", "7", "813286"]
        pages = [profiles.search("obama", limit=1, offset=offset) for offset in range(4)]
        assert [([one.user for one in page], page.total) for page in pages] == [
            (["8"], 3),
            (["7"], 3),
            (["813286"], 3),
            ([], 3),
        ]
        assert [one.user for one in profiles.search("obama", sort="posts")] == ["813286", "7", "8"]
        assert [one.handle for one in profiles.search("1328")] == ["BarackObama"]
        assert profiles.search(".*") == []


def test_members_are_those_of_the_export(profiles):
    table = profiles.frame("groups")
    for group in profiles.groups():
        expected = sorted(table.filter(group=group.id)["user"])
        assert [one.user for one in profiles.members(group.id, sort="name")] == expected
        assert group.users == len(expected) == profiles.members(group.id, limit=1, sort="typical").total


def test_a_group_whose_members_were_all_forgotten_is_gone(own_profiles):
    *others, smallest = own_profiles.groups()
    run("forget", *(one.user for one in own_profiles.members(smallest.id)))
    assert [group.id for group in own_profiles.groups()] == [group.id for group in others]
    assert sum(group.share for group in own_profiles.groups()) == pytest.approx(100)
    assert own_profiles.status().users == sum(group.users for group in others)


def test_similar_and_audience_can_keep_to_recently_active_users(profiles):
    since = profiles.status().clock - timedelta(days=1)
    for question, about in [(profiles.similar, "wonk_1"), (profiles.audience, 0)]:
        anyone = question(about, limit=600)
        assert (
            question(about, active_days=1)
            == [one for one in anyone if one.latest >= since][:10]
            != anyone[:10]
        )


def test_a_topics_name_is_whole_wherever_the_topic_is_named(own_profiles):
    name = "Cars, cabs, and (self-driving) vans"
    birth, group = own_profiles.events(kinds=["birth"])[0], own_profiles.groups()[0]
    for topic in (birth.topic, group.topics[0]):
        rename_topic(own_profiles.lookup.store, topic, name)
    assert own_profiles.events(kinds=["birth"])[0].detail.startswith(f"Topic {birth.topic} ({name}) was born")
    assert name in run("groups") and name in run("topics", "CABS")
    detail, user = own_profiles.topic(birth.topic), own_profiles.audience(birth.topic)[0].user
    assert {detail.label, detail.recent_label, *(period.label for period in detail.periods)} == {name}
    for profile in (own_profiles[user], own_profiles.get(user, since="2025-03")):
        assert {(t.label, t.recent_label) for t in profile.topics if t.id == birth.topic} == {(name, name)}
    for table, id in [("history", "topic"), ("interests", "topic"), ("topics", "id")]:
        assert set(own_profiles.frame(table).filter(pl.col(id) == birth.topic)["label"]) == {name}
