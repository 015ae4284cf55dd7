import numpy as np
import pytest

from mumd.query.stories.listing import story
from mumd.query.stories.trending import trending
from tests.model.stories.stream import DAY, FLOOD, STRIKE, chatter, commonest


def with_a_new_story(gap):
    stream = chatter(12_400, gap)
    return stream, stream.plant(STRIKE, 0, 12_400), stream.plant(FLOOD, 12_000, 12_400, 0.3, topic=3)


@pytest.mark.parametrize("gap", [DAY / 50, 60.0, 0.1, np.nan], ids=["slow", "usual", "fast", "undated"])
def test_a_new_story_leads_at_any_pace_and_a_steady_one_is_absent(count, gap):
    stream, steady, new = with_a_new_story(gap)
    lookup, ids = count(stream, shards=2)
    first, second, *rest = trending(lookup)
    assert (first.kind, first.id) == ("story", commonest(ids[new]))
    assert (second.kind, second.id, second.label) == ("topic", 3, "topic 3")
    assert first.posts > 5 * first.expected
    assert commonest(ids[steady]) not in [trend.id for trend in rest if trend.kind == "story"]
    assert first.total == story(lookup, first.id).posts
    if first.since:
        assert first.posts == np.sum((ids == first.id) & (stream.times >= first.since.timestamp()))


def test_an_archive_has_the_same_trends_in_any_order(count):
    stream = with_a_new_story(60.0)[0]
    orders = (
        np.arange(len(stream)),
        np.arange(len(stream))[::-1],
        np.random.default_rng(0).permutation(len(stream)),
    )
    first, *others = (trending(count(stream[order])[0])[:2] for order in orders)
    for flood, topic in others:
        assert topic == first[1]
        assert set(flood.label.split(", ")) < set(FLOOD)
        assert flood.posts == pytest.approx(first[0].posts, rel=0.1)


def test_a_trend_passes(count):
    stream = chatter(9000)
    stream.plant(FLOOD, 5000, 5500, 0.1)
    assert all(trend.rise < 10 for trend in trending(count(stream)[0]))


def test_neither_copies_nor_a_flooding_author_make_a_trend(count):
    stream = chatter(12_000)
    stream.plant(["casino", "bonus", "jackpot", "#win", "spins"], 8000, 12_000, 1 / 3, topic=5, user=-1)
    stream.texts[11_500::2], stream.topics[11_500::2] = "RT @star: win a brand new phone #giveaway", 6
    assert all(trend.rise < 10 for trend in trending(count(stream)[0]))
