from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from mumd.query.errors import BadQuestion
from mumd.query.periods import Span
from mumd.query.stories.listing import stories, story
from mumd.query.stories.timeline import timeline
from tests.model.stories.stream import DAY, FLOOD, HOUR, START, chatter, commonest

EVERY = {
    "hour": "1h",
    "6 hours": "6h",
    "day": "1d",
    "week": "1w",
    "month": "1mo",
    "quarter": "1q",
    "year": "1y",
}


def volumes(found, kind):
    return {s.id: dict(zip(s.times, s.posts, strict=True)) for s in found.series if s.kind == kind}


def counted(times, every):
    starts = pl.from_epoch(pl.Series(times.astype(np.int64))).dt.truncate(every).dt.epoch("s")
    return dict(starts.value_counts().iter_rows())


@pytest.fixture(scope="module")
def half_a_year(count):
    stream = chatter(9000, gap=DAY / 50)
    stream.plant(FLOOD, 2000, 8000)
    return stream, *count(stream, shards=3)


@pytest.mark.parametrize("by", EVERY)
def test_it_counts_every_post_of_each_topic_and_story_by_period(half_a_year, by):
    stream, lookup, ids = half_a_year
    found, flood = timeline(lookup, by=by), commonest(ids)
    assert volumes(found, "topic")[4] == counted(stream.times[stream.topics == 4], EVERY[by])
    assert volumes(found, "story")[flood] == counted(stream.times[ids == flood], EVERY[by])


def test_zooming_in_gives_finer_periods_and_only_that_span(half_a_year):
    stream, lookup, _ = half_a_year
    since, end = datetime(2020, 11, 2, tzinfo=UTC).timestamp(), stream.times[-1]
    spans = {
        "day": Span(),
        "hour": Span(since, since + 7 * DAY),
        "minute": Span(end // HOUR * HOUR - 2 * HOUR),
    }
    for by, span in spans.items():
        found = timeline(lookup, "topic", [4], span=span)
        within = (stream.times >= (span.since or 0)) & (stream.times < (span.until or np.inf))
        every = EVERY.get(by, "1m")
        assert found.by == by
        assert volumes(found, "topic").get(4, {}) == counted(
            stream.times[within & (stream.topics == 4)], every
        )
    assert timeline(lookup, max_periods=30).by == "week"
    with pytest.raises(BadQuestion, match="no period fortnight"):
        timeline(lookup, by="fortnight")
    with pytest.raises(BadQuestion, match="last two days"):
        timeline(lookup, by="minute", span=spans["hour"])


def test_neither_the_order_of_an_archive_nor_the_shards_change_it(half_a_year, count):
    stream, lookup, _ = half_a_year
    for order in (np.arange(9000)[::-1], np.random.default_rng(0).permutation(9000)):
        other = count(stream[order])[0]
        assert timeline(other, "topic") == timeline(lookup, "topic")


def test_stray_and_missing_dates_are_left_out(count):
    stream = chatter(6000)
    rows = stream.plant(FLOOD, 5000, 6000, 0.3)
    stream.times[rows[[0, 30, 60, 90]]] = [START + 2000 * DAY, START - 2000 * DAY, np.nan, np.nan]
    lookup, ids = count(stream)
    found, flood = timeline(lookup), story(lookup, commonest(ids))
    assert (found.by, found.undated) == ("hour", 4)
    times = [time for series in found.series for time in series.times]
    times += [when.timestamp() for when in (flood.started, flood.peaked, flood.latest)]
    assert START - HOUR < min(times) < max(times) < START + 5 * DAY


def test_a_stream_without_dates_has_stories_and_no_timeline(count):
    stream = chatter(3000, gap=np.nan)
    stream.plant(FLOOD, 1000, 3000)
    lookup, ids = count(stream)
    flood, found = stories(lookup).stories[0], timeline(lookup)
    assert (flood.posts, flood.active) == (np.sum(ids == flood.id), True)
    assert (flood.started, flood.latest, flood.peaked) == (None, None, None)
    assert (found.series, found.undated) == ([], 3000)
