import shutil
from datetime import timedelta

import msgspec
import polars as pl
import pytest

import mumd
from mumd.model.parts import Publication
from mumd.state.models.storage import publish
from mumd.state.models.topic_names import rename_topic
from mumd.state.redis.transaction import transaction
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


def test_a_hidden_account_is_in_no_answer_until_it_is_back(own_profiles, tmp_path):
    def everything():
        answers = [own_profiles.search(limit=1000), own_profiles.groups(), own_profiles.group_map()]
        answers += [own_profiles.members(group), own_profiles.topic(topic), own_profiles.story(story)]
        answers += [own_profiles.audience(topic, 1000), own_profiles.get(user, since="2025")]
        answers += [own_profiles.frame(table)["user"].to_list() for table in ("history", "interests")]
        return [f'"{user}"' in msgspec.json.encode(answer).decode() for answer in answers]

    story = own_profiles.stories(limit=1)[0].id
    user = own_profiles.story(story).top_authors[0].user
    topic, group = own_profiles[user].topics[0].id, own_profiles[user].group
    before = everything()
    mumd.replay(write_lines(tmp_path / "hide.jsonl", [{"user_suspend": {"id_str": user}}]), frozen=True)
    assert sum(before) >= 8 and not any(everything())
    mumd.replay(write_lines(tmp_path / "show.jsonl", [{"user_unsuspend": {"id_str": user}}]), frozen=True)
    assert everything() == before


def test_chatter_is_shown_together_and_last(own_profiles):
    store, largest = own_profiles.lookup.store, own_profiles["wonk_1"].topics[0]
    entry = msgspec.structs.replace(own_profiles.lookup.catalogue().registry[largest.id], subject=False)
    with transaction(store) as change:
        publish(change, Publication({}, register=[entry]))
    profile, period = own_profiles["wonk_1"], own_profiles.history("wonk_1", "year").periods[0]
    for topics in (
        profile.topics,
        period.topics,
        own_profiles.topics(),
        own_profiles.compare("wonk_1", "pixel_1").topics,
    ):
        assert (topics[-1].id, topics[-1].subject) == (largest.id, False)
    shown = run("profile", "wonk_1").splitlines()
    assert shown[-1].split()[:2] == ["chatter", f"{largest.share:.1f}"] and largest.label not in "".join(
        shown
    )


def test_recent_shares_have_the_label_of_the_users_own_latest_posts(own_profiles):
    mumd.replay([{"user": "silent", "time": "2025-03-05T00:00:00Z", "text": SPACE}], frozen=True)
    (then,), catalogue = own_profiles["silent"].topics[:1], own_profiles.lookup.catalogue()
    end = 672 * catalogue.half_life  # the first whole half-life after that post: 13 March 2025
    labels = own_profiles.lookup.labels.between(catalogue, end - 2 * catalogue.half_life, end)
    assert then.recent_label == labels[then.id] != catalogue.recent_labels[then.id]
    now = own_profiles["stargazer_1"].topics
    assert [topic.recent_label for topic in now] == [catalogue.recent_labels[topic.id] for topic in now]
    assert any(topic.recent_label != topic.label for topic in now)
