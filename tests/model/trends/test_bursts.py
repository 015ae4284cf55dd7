import numpy as np
import pytest

from tests.model.stories.stream import DAY, FLOOD, STRIKE, chatter, commonest, track


@pytest.mark.parametrize("gap", [DAY / 50, 60.0, 1 / 5000, np.nan], ids=["slow", "usual", "fast", "undated"])
def test_a_new_story_trends_at_any_pace_and_a_steady_one_does_not(gap):
    stream = chatter(20_400, gap)
    _, new = stream.plant(STRIKE, 0, 20_400), stream.plant(FLOOD, 20_000, 20_400, 0.3, topic=3)
    tracking, stories = track(stream)
    assert [event.story for event in tracking.events_of("trending")] == [commonest(stories[new])]
    assert tracking.stories[commonest(stories[new])].trended


@pytest.mark.parametrize("batch", [50, 10_000])
def test_the_event_bears_the_time_at_which_the_story_rose(batch):
    stream = chatter(10_000)
    rows = stream.plant(FLOOD, 6000, 6600, 0.2)
    tracking, _ = track(stream, batch)
    (event,) = tracking.events_of("trending")
    assert stream.times[rows[5]] < event.time < stream.times[rows[25]]
    assert sum(word in event.detail for word in FLOOD) >= 4


def test_a_trend_passes_and_can_return():
    stream = chatter(16_000)
    stream.plant(FLOOD, 5000, 5500, 0.1)
    stream.plant(FLOOD, 15_500, 16_000, 0.3)
    tracking, stories = track(stream[:15_000])
    tracking.learn(stream[15_000:])
    assert [event.story for event in tracking.events_of("trending")] == [commonest(stories)] * 2


def test_nothing_trends_in_a_shuffled_archive():
    stream = chatter(15_000)
    rows = stream.plant(FLOOD, 9000, 10_000, 0.4)
    order = np.random.default_rng(0).permutation(len(stream))
    tracking, stories = track(stream[order])
    assert tracking.events == []
    assert np.sum(stories == commonest(stories)) == pytest.approx(len(rows), rel=0.05)
