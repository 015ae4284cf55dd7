import numpy as np
import pytest

from mumd.model.scores import NO_STORY, NO_TOPIC
from tests.model.stories.stream import FLOOD, STRIKE, Tracking, chatter, commonest, track


def test_two_stories_at_once_are_found_and_described():
    stream = chatter(8000)
    flood, strike = stream.plant(FLOOD, 4000, 8000, topic=3), stream.plant(STRIKE, 4500, 8000, topic=7)
    tracking, stories = track(stream)
    for words, rows, topic in ((FLOOD, np.setdiff1d(flood, strike), 3), (STRIKE, strike, 7)):
        assigned = np.flatnonzero(stories == commonest(stories[rows]))
        assert len(np.intersect1d(assigned, rows)) > 0.95 * max(len(rows), len(assigned))
        story = tracking.stories[commonest(stories[rows])]
        assert (set(story.words[:6]), story.topics) == (set(words), [topic])


def test_chatter_is_left_out_of_stories():
    _, stories = track(chatter(10_000))
    assert np.mean(stories == NO_STORY) > 0.97


def test_an_ended_story_keeps_its_words_and_its_id_is_not_used_again():
    stream = chatter(36_000)
    first, second = stream.plant(FLOOD, 2000, 4000), stream.plant(FLOOD, 34_000, 36_000)
    tracking, stories = track(stream)
    old, new = commonest(stories[first]), commonest(stories[second])
    assert set(tracking.stories[old].words[:6]) == set(FLOOD)
    assert new > old


def test_a_story_keeps_its_id_through_a_pause():
    stream = chatter(12_000)
    before, after = stream.plant(FLOOD, 1000, 3000), stream.plant(FLOOD, 10_000, 12_000)
    _, stories = track(stream)
    assert commonest(stories[before]) == commonest(stories[after])


def test_two_stories_that_turn_out_to_be_one_merge():
    stream = chatter(9000)
    first, second = stream.plant(FLOOD[:3], 1000, 2000, 0.1), stream.plant(FLOOD[3:], 2000, 2800, 0.02)
    both = stream.plant(FLOOD, 3000, 9000, 0.2)
    tracking, stories = track(stream)
    ids = {commonest(stories[first]), commonest(stories[second])}
    assert len(ids) == 2
    assert {tracking.merges.get(id, id) for id in ids} == {commonest(stories[both])}


@pytest.mark.parametrize("batch", [50, 10_000])
def test_a_story_does_not_slide_into_the_next_event_through_common_words(batch):
    stream, random = chatter(10_000), np.random.default_rng(0)
    greetings = ["happy", "wishing", "celebrate", "family", "blessed", "joy", "peaceful", "holiday"]
    for row in range(10_000):  # each greeting is common by itself
        stream.texts[row] += f" {greetings[row % 8]}" * (random.random() < 0.8)
    first, second = np.arange(3000, 5000, 20), np.arange(5000, 7000, 20)
    for rows, names in ((first, "passover seder"), (second, "easter risen")):
        for row in rows:
            stream.texts[row] = " ".join([names, *random.choice(greetings, 3, replace=False), f"word{row}"])
    tracking, stories = track(stream, batch)
    assert np.mean(stories[second] == commonest(stories[first])) < 0.02
    assert set(tracking.stories[commonest(stories[first])].words[:2]) == {"passover", "seder"}
    assert set(tracking.stories[commonest(stories[second])].words[:2]) == {"easter", "risen"}


def test_a_story_that_turns_into_another_by_degrees_gets_a_new_id():
    stream, words = chatter(24_000), [f"step{number}" for number in range(20)]
    rows = [stream.plant(words[at : at + 8], 2000 * at, 2000 * at + 2000) for at in range(12)]
    tracking, stories = track(stream)
    first, last = commonest(stories[rows[0]]), commonest(stories[rows[-1]])
    assert first != last and first not in tracking.merges
    assert set(tracking.stories[first].words[:6]) < set(words[:9])


def test_a_hashtag_counts_as_its_word():
    stream = chatter(4000)
    plain = stream.plant(["eclipse", "totality"], 1000, 3000)
    tagged = stream.plant(["#Eclipse", "#totality"], 3000, 4000, 0.02)
    _, stories = track(stream)
    assert commonest(stories[tagged]) == commonest(stories[plain])


def test_posts_that_the_topics_cannot_read_still_make_a_story():
    stream = chatter(3000)
    rows = stream.plant(FLOOD, 1000, 3000, topic=NO_TOPIC)
    tracking, stories = track(stream)
    assert tracking.stories[commonest(stories[rows])].topics == []


def test_two_authors_make_no_story():
    stream = chatter(6000)
    rows = stream.plant(FLOOD, 1000, 6000, 0.01)
    stream.users[rows] = np.arange(len(rows)) % 2
    _, stories = track(stream)
    assert (stories[rows] == NO_STORY).all()


def test_a_stream_of_few_authors_has_stories_and_trends():
    stream = chatter(12_000, authors=8)
    rows = stream.plant(FLOOD, 6000, 12_000, 0.3)
    tracking, stories = track(stream)
    story = commonest(stories[rows])
    assert np.mean(stories[rows] == story) > 0.95
    assert story in [event.story for event in tracking.events_of("trending")]


def test_fifty_thousand_retweets_make_no_story_and_wash_none_away():
    stream = chatter(60_000, gap=1.0)
    before, after = stream.plant(FLOOD, 4000, 5000, 0.2), stream.plant(FLOOD, 55_000, 60_000)
    stream.texts[5000:55_000] = "RT @star: win a brand new phone #giveaway"
    stream.topics[5000:55_000] = 5
    tracking, stories = track(stream)
    assert (stories[5000:55_000] == NO_STORY).all()
    assert commonest(stories[before]) == commonest(stories[after])
    assert {event.story for event in tracking.events} == {commonest(stories[before])}


@pytest.mark.parametrize("words", [["casino", "bonus", "jackpot", "#win", "spins"], [*FLOOD[:3], "casino"]])
def test_a_bot_with_a_third_of_the_traffic_owns_nothing(words):
    stream = chatter(20_000)
    people = stream.plant(FLOOD, 2000, 20_000, 0.05)
    bot = stream.plant(words, 12_000, 20_000, 1 / 3, topic=5, user=-1)
    tracking, stories = track(stream)
    story = tracking.stories[commonest(stories[np.setdiff1d(people, bot)])]
    assert np.mean(stories[bot] == NO_STORY) > 0.95
    assert "casino" not in story.words[:6]
    assert all(event.time < stream.times[12_000] for event in tracking.events)


def test_assigning_agrees_with_learning_and_changes_no_story():
    stream = chatter(6000)
    rows = stream.plant(FLOOD, 2000, 6000)
    learner, stories = track(stream[:5000])
    worker = Tracking(learner.tracker.save())
    before = worker.tracker.save()["stories"].arrays
    assigned = worker.tracker.assign(worker.read(stream[5000:])[0])
    assert (assigned.ids[rows[rows >= 5000] - 5000] == commonest(stories)).all()
    assert all(
        np.array_equal(now, before[name]) for name, now in worker.tracker.save()["stories"].arrays.items()
    )


def test_a_post_with_more_of_a_storys_words_fits_it_better():
    stream = chatter(3000)
    stream.plant(FLOOD, 1000, 3000)
    tracking, _ = track(stream)
    stream.texts[:3] = [" ".join(FLOOD), "flood river rescue word7 word9", "word1 word2"]
    full, partial, none = tracking.tracker.assign(tracking.read(stream[:3])[0]).fit
    assert full > partial > none == 0


def test_a_story_is_described_soon_after_its_birth_without_a_full_publication():
    stream, tracking = chatter(3000), Tracking()
    stream.plant(FLOOD, 500, 3000, 0.006)
    for _ in tracking.batches(stream, 50):
        tracking.describe(everything=False)
    assert not tracking.events
    assert any(len(set(story.words) & set(FLOOD)) >= 4 for story in tracking.stories.values())


def test_odd_posts_do_no_harm():
    stream = chatter(3000)
    stream.texts[::3] = ""
    stream.texts[1::30] = [" ".join(f"#long{word}" for word in range(400)) + f" a{n}" for n in range(100)]
    tracking = Tracking()
    assert tracking.tracker.learn(*tracking.read(stream[:0]), np.empty(0)).ids.tolist() == []
    stories = tracking.learn(stream)
    assert (stories[::3] == NO_STORY).all()
    assert len(set(stories[1::30])) == 1
