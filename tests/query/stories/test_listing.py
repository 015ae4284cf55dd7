import numpy as np
import pytest

from mumd.query.errors import Unknown
from mumd.query.periods import Span
from mumd.query.stories.listing import stories, story
from mumd.query.stories.timeline import timeline
from mumd.state.stories import removal, tables
from tests.model.stories.stream import DAY, FLOOD, HOUR, START, STRIKE, chatter, commonest

GAP = 600.0


def many_events():
    stream = chatter(24_000, GAP)
    for start in range(0, len(stream), 60):
        stream.plant(
            [f"event{start}{letter}" for letter in "abcde"], start, start + 60, 0.5 if start % 600 else 0.15
        )
    return stream


@pytest.fixture(scope="module")
def events(count):
    stream = many_events()
    return stream, *count(stream, shards=2)


def test_every_story_of_twenty_posts_is_listed_with_its_true_figures(events):
    stream, lookup, ids = events
    listed, sizes = {one.id: one for one in stories(lookup).stories}, np.bincount(ids[ids >= 0])
    assert len(listed) > 330
    assert set(np.flatnonzero(sizes >= 20)) <= set(listed)
    for id, one in listed.items():
        assert (one.posts, one.authors) == (sizes[id], len(set(stream.users[ids == id])))
        assert one.latest.timestamp() == stream.times[ids == id].max()
        assert one.posts >= 20 or one.trended or one.active
    assert all(
        one.latest.timestamp() > stream.times[-1] - 15 * DAY for one in stories(lookup, active=True).stories
    )


def test_any_id_that_was_given_resolves_and_no_other(events):
    _, lookup, ids = events
    smallest = min(np.unique(ids[ids >= 0]).tolist(), key=lambda id: np.sum(ids == id))
    assert story(lookup, smallest).posts == np.sum(ids == smallest) < 20
    for id in (-1, 10**6, 10**30):
        with pytest.raises(Unknown):
            story(lookup, id)


def test_stories_are_found_by_word_and_period_and_sorted_and_paged(events):
    _, lookup, ids = events
    (found,) = stories(lookup, "#EVENT6060A").stories
    assert found.id == commonest(ids[6060:6120])
    within = stories(lookup, span=Span(START + 6070 * GAP, START + 6080 * GAP)).stories
    assert found in within and len(within) < 5
    whole, page = stories(lookup, sort="started"), stories(lookup, sort="started", offset=5, limit=3)
    assert (page.total, page.stories) == (whole.total, whole.stories[5:8])
    starts = [one.started for one in whole.stories]
    assert starts == sorted(starts, reverse=True)


def test_a_merged_story_leads_to_its_survivor_which_has_all_their_posts(count):
    stream = chatter(6000)
    stream.plant(FLOOD[:3], 1000, 2000, 0.1), stream.plant(FLOOD[3:], 2000, 2800, 0.02)
    both = stream.plant(FLOOD, 3000, 6000, 0.2)
    lookup, ids = count(stream, batch=500)
    whole = story(lookup, commonest(ids[both]))
    assert whole.merged and story(lookup, whole.merged[0]) == whole
    (series,) = timeline(lookup, "story", whole.merged).series
    assert whole.posts == sum(series.posts) == np.sum(ids == whole.id)
    assert whole.merged[0] not in [one.id for one in stories(lookup).stories]


def test_it_starts_after_its_strays_and_peaks_when_it_is_busiest_not_when_it_first_rises(count):
    stream = chatter(9000, GAP)
    strays = stream.plant(FLOOD, 100, 4000, 0.003)
    rise = stream.plant(FLOOD, 6000, 7000, 0.3)
    peak = stream.plant(FLOOD, 7000, 7150, 0.9)
    lookup, ids = count(stream)
    flood = story(lookup, commonest(ids[peak]))
    assert np.sum(ids[strays] == flood.id) >= 3
    assert abs(flood.started.timestamp() - stream.times[rise[0]]) < 2 * HOUR
    assert stream.times[7000] - HOUR <= flood.peaked.timestamp() <= stream.times[7150]


def test_the_authors_of_a_huge_story_are_estimated_closely(count):
    stream = chatter(14_000, authors=9000)
    rows = stream.plant(STRIKE, 0, 14_000, 0.5)
    lookup, ids = count(stream)
    strike = story(lookup, commonest(ids[rows]))
    assert strike.authors == pytest.approx(len(set(stream.users[ids == strike.id])), rel=0.1)
    assert strike.authors > 3 * tables.EXACT_AUTHORS


def test_history_that_is_no_longer_kept_goes_and_the_rest_stays(count):
    stream = many_events()[:9000]
    lookup, ids = count(stream, shards=2)
    cut, before = stream.times[5000] // DAY * DAY, stories(lookup).stories
    later = timeline(lookup, "topic", by="hour", span=Span(cut))
    removal.expire(lookup.store, cut)
    assert stories(lookup).stories == [one for one in before if one.latest.timestamp() >= cut] != before
    assert timeline(lookup, "topic", by="hour") == later
    assert sum(sum(one.posts) for one in timeline(lookup, "topic", by="day").series) == np.sum(
        stream.times >= cut
    )
    with pytest.raises(Unknown, match="no longer kept"):
        story(lookup, commonest(ids[60:120]))
