import numpy as np

from tests.model.stories.stream import DAY, FLOOD, HOUR, START, chatter, commonest, follow

YEAR_2099 = 4_070_908_800.0


def volumes(timeline, kind):
    return {
        series.id: dict(zip(series.times, series.posts, strict=True))
        for series in timeline.series
        if series.kind == kind
    }


def counted(times, period):
    starts, posts = np.unique(times // period * period, return_counts=True)
    return dict(zip(starts.tolist(), posts.tolist(), strict=True))


def test_it_counts_every_post_of_each_topic_and_story_by_period():
    stream = chatter(6000)
    stream.plant(FLOOD, 2000, 3000)
    follower, stories = follow(stream)
    timeline, story = follower.tracker.timeline(), commonest(stories)
    assert timeline.period == HOUR / 4
    assert volumes(timeline, "topic")[4] == counted(stream.times[stream.topics == 4], timeline.period)
    assert volumes(timeline, "story")[story] == counted(stream.times[stories == story], timeline.period)


def test_the_order_of_an_archive_changes_nothing():
    stream = chatter(6000, gap=DAY / 5)
    shuffled, backwards = stream[np.random.default_rng(0).permutation(6000)], stream[np.arange(6000)[::-1]]
    first, *others = (follow(each)[0].tracker.timeline() for each in (stream, shuffled, backwards))
    assert first.period == 4 * DAY
    assert all(volumes(other, "topic") == volumes(first, "topic") for other in others)


def test_stray_and_missing_dates_are_left_out():
    stream = chatter(6000)
    rows = stream.plant(FLOOD, 5000, 6000, 0.2)
    strays = [0, *rows[[0, 30, 60, 90, 120]]]
    stream.times[strays] = [YEAR_2099, YEAR_2099, 0, np.nan, -1e18, np.inf]
    follower, stories = follow(stream)
    timeline, story = follower.tracker.timeline(), follower.story(commonest(stories))
    assert (timeline.period, timeline.undated) == (HOUR / 4, len(strays))
    times = [time for series in timeline.series for time in series.times]
    times += [story.started, story.latest, story.peaked, follower.events_of("trending")[0].time]
    assert START - HOUR < min(times) < max(times) < START + 5 * DAY


def test_a_gap_of_years_does_not_coarsen_it():
    stream = chatter(4000)
    stream.times[2000:] += 3650 * DAY
    timeline = follow(stream)[0].tracker.timeline()
    assert timeline.period == HOUR / 4
    assert timeline.undated < 10


def test_a_stream_without_dates_has_stories_and_no_timeline():
    stream = chatter(3000, gap=np.nan)
    stream.plant(FLOOD, 1000, 3000)
    follower, stories = follow(stream)
    story, timeline = follower.story(commonest(stories)), follower.tracker.timeline()
    assert (story.started, story.latest, story.peaked) == (None, None, None)
    assert (timeline.series, timeline.undated) == ([], 3000)
