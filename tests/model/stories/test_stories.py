import numpy as np
import pytest

from mumd.model.scores import NO_STORY, NO_TOPIC
from tests.model.stories.stream import FLOOD, LABELS, STRIKE, Follower, chatter, commonest, follow


def test_two_stories_at_once_are_found_and_described():
    stream = chatter(8000)
    flood, strike = stream.plant(FLOOD, 4000, 8000, topic=3), stream.plant(STRIKE, 4500, 8000, topic=7)
    follower, stories = follow(stream)
    for words, rows, topic in ((FLOOD, np.setdiff1d(flood, strike), 3), (STRIKE, strike, 7)):
        story = follower.story(commonest(stories[rows]))
        assigned = np.flatnonzero(stories == story.id)
        assert len(np.intersect1d(assigned, rows)) > 0.95 * max(len(rows), len(assigned))
        assert set(story.words[:6]) == set(words)
        assert set(story.label.split(", ")) < set(words)
        assert story.posts == pytest.approx(len(assigned), abs=3)
        assert story.authors == pytest.approx(len(set(stream.users[assigned])), rel=0.2)
        assert (story.topics, story.active) == ([topic], True)
        assert (story.started, story.latest) == (stream.times[assigned[0]], stream.times[assigned[-1]])


def test_chatter_is_left_out_of_stories():
    _, stories = follow(chatter(10_000))
    assert np.mean(stories == NO_STORY) > 0.97


def test_an_ended_story_stays_listed_and_its_id_is_not_used_again():
    stream = chatter(36_000)
    first, second = stream.plant(FLOOD, 2000, 4000), stream.plant(FLOOD, 34_000, 36_000)
    follower, stories = follow(stream)
    old, new = follower.story(commonest(stories[first])), follower.story(commonest(stories[second]))
    assert (old.active, new.active) == (False, True)
    assert set(old.words[:6]) == set(FLOOD)
    assert stream.times[2000] < old.peaked < stream.times[4000]
    assert new.id > old.id


def test_a_story_keeps_its_id_through_a_pause():
    stream = chatter(12_000)
    before, after = stream.plant(FLOOD, 1000, 3000), stream.plant(FLOOD, 10_000, 12_000)
    _, stories = follow(stream)
    assert commonest(stories[before]) == commonest(stories[after])


def test_two_stories_that_turn_out_to_be_one_add_up():
    stream = chatter(9000)
    first, second = stream.plant(FLOOD, 1000, 2000, 0.1), stream.plant(STRIKE, 2000, 2800, 0.02)
    both = stream.plant(FLOOD + STRIKE, 3000, 9000, 0.2)
    follower, stories = follow(stream)
    ids = {commonest(stories[first]), commonest(stories[second])}
    (survivor,) = (story for story in follower.tracker.stories() if story.id in ids)
    (series,) = (s for s in follower.tracker.timeline().series if s.kind == "story" and s.id in ids)
    assert len(ids) == 2
    assert survivor.posts == pytest.approx(len(first) + len(second) + len(both), rel=0.03)
    assert sum(series.posts) == pytest.approx(survivor.posts, rel=0.01)


def test_a_hashtag_counts_as_its_word():
    stream = chatter(4000)
    plain = stream.plant(["eclipse", "totality"], 1000, 3000)
    tagged = stream.plant(["#Eclipse", "#totality"], 3000, 4000, 0.02)
    _, stories = follow(stream)
    assert commonest(stories[tagged]) == commonest(stories[plain])


def test_posts_that_the_topics_cannot_read_still_make_a_story():
    stream = chatter(3000)
    rows = stream.plant(FLOOD, 1000, 3000, topic=NO_TOPIC)
    follower, stories = follow(stream)
    assert follower.story(commonest(stories[rows])).topics == []


def test_two_authors_make_no_story():
    stream = chatter(6000)
    rows = stream.plant(FLOOD, 1000, 6000, 0.01)
    stream.users[rows] = np.arange(len(rows)) % 2
    _, stories = follow(stream)
    assert (stories[rows] == NO_STORY).all()


def test_a_stream_of_few_authors_has_stories_and_trends():
    stream = chatter(12_000, authors=8)
    rows = stream.plant(FLOOD, 6000, 12_000, 0.3)
    follower, stories = follow(stream)
    story = commonest(stories[rows])
    assert np.mean(stories[rows] == story) > 0.95
    assert story in [event.story for event in follower.events_of("trending")]


def test_fifty_thousand_retweets_make_no_story_and_wash_none_away():
    stream = chatter(60_000, gap=1.0)
    before, after = stream.plant(FLOOD, 4000, 5000, 0.2), stream.plant(FLOOD, 55_000, 60_000)
    stream.texts[5000:55_000] = "RT @star: win a brand new phone #giveaway"
    stream.topics[5000:55_000] = 5
    follower, stories = follow(stream)
    assert (stories[5000:55_000] == NO_STORY).all()
    assert commonest(stories[before]) == commonest(stories[after])
    assert {event.story for event in follower.events} == {commonest(stories[before])}
    assert ("topic", 5) not in [(trend.kind, trend.id) for trend in follower.tracker.trending(LABELS)]


@pytest.mark.parametrize("words", [["casino", "bonus", "jackpot", "#win", "spins"], [*FLOOD[:3], "casino"]])
def test_a_bot_with_a_third_of_the_traffic_owns_nothing(words):
    stream = chatter(20_000)
    people = stream.plant(FLOOD, 2000, 20_000, 0.05)
    bot = stream.plant(words, 12_000, 20_000, 1 / 3, topic=5, user=-1)
    follower, stories = follow(stream)
    story = follower.story(commonest(stories[np.setdiff1d(people, bot)]))
    assert np.mean(stories[bot] == NO_STORY) > 0.95
    assert "casino" not in story.label
    assert all(event.time < stream.times[12_000] for event in follower.events)
    assert all(trend.rise < 10 for trend in follower.tracker.trending(LABELS))


def test_assigning_agrees_with_learning_and_changes_nothing():
    stream = chatter(6000)
    rows = stream.plant(FLOOD, 2000, 6000)
    learner, stories = follow(stream[:5000])
    worker, idle = Follower(learner.tracker.save()), Follower(learner.tracker.save())
    assigned = worker.tracker.assign(worker.read(stream[5000:])[0])
    assert (assigned[rows[rows >= 5000] - 5000] == commonest(stories)).all()
    assert np.array_equal(worker.learn(stream[5000:]), idle.learn(stream[5000:]))
    assert worker.views() == idle.views()


def test_odd_posts_do_no_harm():
    stream = chatter(3000)
    stream.texts[::3] = ""
    stream.texts[1::30] = [" ".join(f"#long{word}" for word in range(400)) + f" a{n}" for n in range(100)]
    follower = Follower()
    assert follower.views()[0] == follower.tracker.learn(*follower.read(stream[:0]), None).tolist() == []
    stories = follower.learn(stream)
    assert (stories[::3] == NO_STORY).all()
    assert len(set(stories[1::30])) == 1
    assert follower.story(stories[1]).posts == 100
