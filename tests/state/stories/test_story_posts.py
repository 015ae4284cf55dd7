"""Authors and examples through a real replay: who is named, and what deletion, hiding and erasure reach."""

import json
import uuid
from datetime import datetime

import polars as pl
import pytest

import mumd
from mumd.state.profiles import erasure
from mumd.state.redis.namespace import prepare
from mumd.state.stories import commit, keys, tables
from mumd.state.stories.activity import ActivityReader
from tests.cli.running import run
from tests.daemon.live import worker
from tests.helpers import flags, open_store, restore, status_of, wait_until, write_lines


@pytest.fixture(params=[10**6, 1000], ids=["logged", "compacted"])
def state(request, monkeypatch, model_snapshot, posts, tmp_path):
    """The place, and its posts with their assignments."""
    monkeypatch.setattr(commit, "LOGGED_POSTS", request.param)
    place = {"state": tmp_path / "state"}
    with open_store(place | {"shards": 2}) as store:
        prepare(store)
        restore(place, model_snapshot)
        mumd.replay(posts, frozen=True, batch_size=500, assignments="assigned.csv", **place)
        assigned = pl.read_csv("assigned.csv", schema_overrides={"id": pl.String}).select(
            "id", "topic", "story"
        )
        yield place, posts.join(assigned, on="id")


def read_story(place, id=None):
    """By default, the largest."""
    with mumd.Profiles(**place) as profiles:
        return profiles.story(profiles.stories(limit=1)[0].id if id is None else id)


def notify(place, *notices):
    mumd.replay(write_lines(place["state"].parent / f"{uuid.uuid4()}.jsonl", notices), frozen=True, **place)


def test_a_story_names_its_first_and_leading_authors_and_shows_real_posts(state):
    place, posts = state
    story = read_story(place)
    own = posts.filter(pl.col("story").is_in([story.id, *story.merged])).sort("time")
    counts = dict(own.group_by("user").len().iter_rows())
    assert (story.posts, story.authors) == (len(own), len(counts))
    assert [one.posts for one in story.top_authors] == sorted(counts.values(), reverse=True)[:10]
    assert all(counts[one.user] == one.posts for one in story.top_authors)
    assert [one.user for one in story.first_authors] == own["user"].unique(maintain_order=True)[:5].to_list()
    with mumd.Profiles(**place) as profiles:
        topic = profiles.topic(profiles.topics()[0].id)
    assert (len(story.examples), len(topic.examples)) == (3, 5)
    for example in story.examples + topic.examples:
        post = posts.filter(id=example.id).row(0, named=True)
        assert (example.user, example.text) == (post["user"], post["text"])
        assert example.time == datetime.fromisoformat(post["time"])
    assert {example.id for example in story.examples} <= set(own["id"])

    printed = run("story", story.id, *flags(place))
    assert story.label in printed and story.first_authors[0].user in printed
    assert story.examples[0].text[:40] in printed
    listed = json.loads(run("stories", story.words[0], "--since", "2025", "--json", *flags(place)))
    assert listed[0]["id"] == story.id
    assert "2025-04-01" in run("timeline", "topic", topic.id, "--by", "month", *flags(place))
    assert "all posts" in run("trending", *flags(place))


def test_deletion_hiding_and_erasure_reach_authors_and_examples(state):
    place, posts = state
    before = read_story(place)
    deleted, hidden, forgotten = before.examples
    first = before.first_authors[0]
    first_post = posts.filter(pl.col("time").str.to_datetime(time_zone="UTC") == first.first, user=first.user)
    notify(
        place,
        {"delete": {"status": {"id_str": deleted.id, "user_id_str": deleted.user}}},
        {"delete": {"status": {"id_str": first_post["id"][0], "user_id_str": first.user}}},
        {"user_suspend": {"id": hidden.user}},
    )
    with open_store(place) as store:
        shown = read_story(place, before.id)
        assert deleted not in shown.examples and first not in shown.first_authors
        assert hidden.user not in {
            one.user for one in shown.examples + shown.top_authors + shown.first_authors
        }
        erasure.forget(store, [forgotten.user])
        texts = b"".join(
            b"".join(values) for (values,) in store.ask_all(lambda k: [("HVALS", k[keys.EXAMPLE_POSTS])])
        )
        assert hidden.text.encode() in texts
        assert deleted.text.encode() not in texts and forgotten.text.encode() not in texts
        assert forgotten.user not in ActivityReader(store).all(tables.STORY_AUTHORS)["user"]
        assert store.ask_all(lambda k: [("LLEN", k[keys.ACTIVITY_LOG])]) == [[0], [0]]
    notify(place, {"user_unsuspend": {"id": hidden.user}})
    assert hidden in read_story(place, before.id).examples
    with mumd.Profiles(**place) as profiles:
        counted = sum(sum(series.posts) for series in profiles.timeline("topic", by="day").series)
        assert counted == sum(profile.posts for profile in profiles) < len(posts) - 2


@pytest.mark.parametrize("batch", [500, 5000])
def test_a_retweet_is_no_example_since_its_text_is_someone_elses(model_snapshot, posts, batch):
    restore({}, model_snapshot)
    text = pl.when(pl.int_range(pl.len()) % 4 > 0).then("RT @someone: " + pl.col("text")).otherwise("text")
    mumd.replay(posts[:3000].with_columns(text=text), frozen=True, batch_size=batch)
    examples = read_story({}).examples
    assert len(examples) == 3 and not any("RT @" in example.text for example in examples)


def test_three_workers_count_every_post_as_one_would(model_snapshot, posts, tmp_path):
    place, doubled = (
        {"state": tmp_path / "state"},
        pl.concat([posts, posts.with_columns(id="2" + pl.col("id"))]),
    )
    with open_store(place):
        restore(place, model_snapshot)
        loops = [{"assignments": tmp_path / f"{name}.csv"} for name in "abc"]
        with (
            worker(place, "a", loops[0], frozen=True) as a,
            worker(place, "b", loops[1], frozen=True) as b,
            worker(place, "c", loops[2], frozen=True) as c,
        ):
            for number, job in enumerate((a, b, c)):
                job.source.send(
                    doubled[number::3], size=4000
                )  # twice what a follower forwards to the learner
            wait_until(lambda: status_of(place).posts.read == len(doubled))
        assigned = pl.concat(pl.read_csv(loop["assignments"], infer_schema_length=None) for loop in loops)
        with mumd.Profiles(**place) as profiles:
            series = profiles.timeline("topic", by="week").series
            assert sum(sum(one.posts) for one in series) == len(assigned) > 0.99 * len(doubled)
            for story in map(profiles.story, (one.id for one in profiles.stories(limit=5))):
                assert story.posts == assigned["story"].is_in([story.id, *story.merged]).sum() > 100
