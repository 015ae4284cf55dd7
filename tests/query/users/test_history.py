from datetime import UTC, date, datetime

import polars as pl
import pytest

import mumd
from mumd import synthetic
from mumd.query.users import history
from tests.query.conftest import FOOD, SPACE


def shares_of(profile, measure="share"):
    return {topic.id: getattr(topic, measure) for topic in profile.topics}


def test_a_periods_profile_is_that_of_its_posts_alone(warm_place, posts):
    """The same posts by a twin, in that period only, must give the twin the same lifetime profile."""
    april = posts.filter(pl.col("user") == "wonk_1", pl.col("time").str.starts_with("2025-04"))
    twin = april.with_columns(user=pl.lit("twin"), id="twin" + pl.col("id"))
    mumd.replay(pl.concat([posts, twin]).sample(fraction=1, shuffle=True, seed=0), frozen=True, **warm_place)
    with mumd.Profiles(**warm_place) as profiles:
        found, expected = profiles.get("wonk_1", since="2025-04", until=date(2025, 5, 1)), profiles["twin"]
    assert (found.posts, found.latest, found.group) == (len(april), expected.latest, expected.group)
    for measure in ("share", "recent"):
        assert shares_of(found, measure) == pytest.approx(shares_of(expected, measure), abs=1e-3)


def test_a_period_has_its_start_and_not_its_end_nor_undated_posts(warm_place):
    times = ["2024-01-01T00:00:00Z", "2024-01-31T23:59:59Z", "2024-02-01T00:00:00Z", None]
    posts = [
        {"user": "ann", "time": time, "text": text}
        for time, text in zip(times, [SPACE, SPACE, FOOD, FOOD], strict=True)
    ]
    mumd.replay(posts, frozen=True, **warm_place)
    with mumd.Profiles(**warm_place) as profiles:
        spans = [("2024-01", "2024-02"), ("2024-02", None), (None, "2025"), ("2030", None)]
        january, february, dated, empty = (profiles.get("ann", *span) for span in spans)
        exported = profiles.frame("history").unique("period", maintain_order=True)
        assert [period.posts for period in profiles.history("ann", "month").periods] == [2, 1]
        assert profiles.get("nobody", since="2024") is None
    assert [one.posts for one in (january, february, dated, empty)] == [2, 1, 3, 0]
    assert january.topics[0].id != february.topics[0].id and (empty.topics, empty.group) == ([], None)
    assert exported["period", "posts"].rows() == [(date(2024, 1, 1), 2), (date(2024, 2, 1), 1), (None, 1)]


@pytest.mark.parametrize(
    ("by", "every"), [("day", "1d"), ("week", "1w"), ("month", "1mo"), ("quarter", "1q"), ("year", "1y")]
)
def test_the_exported_history_counts_each_users_posts_in_each_period(profiles, monkeypatch, by, every):
    monkeypatch.setattr(history, "_POSTS_AT_ONCE", 7000)
    period = pl.col("time").str.to_datetime(time_zone="UTC").dt.truncate(every).dt.date()
    expected = synthetic.stream(20_000).group_by("user", period=period).len()
    found = profiles.frame("history", by).group_by("user", "period", "posts").agg(pl.sum("share"))
    assert set(found["user", "period", "posts"].rows()) == set(expected.rows())
    assert found["share"].round(3).eq(100).all()


def test_the_export_a_users_history_and_a_periods_profile_agree(profiles):
    exported = profiles.frame("history", "month").filter(user="pixel_1", period=date(2025, 5, 1))
    period, profile = (
        profiles.history("pixel_1", "month").periods[-1],
        profiles.get("pixel_1", "2025-05", "2025-06"),
    )
    assert period.start == datetime(2025, 5, 1, tzinfo=UTC) and period.posts == profile.posts
    assert dict(exported["topic", "share"].rows()) == pytest.approx(shares_of(profile), abs=1e-4)
    assert shares_of(period) == pytest.approx(shares_of(profile))
    assert set(exported["topic", "label"].rows()) == {(t.id, t.label) for t in period.topics}
    assert [t.label for t in period.topics] == [t.label for t in profile.topics]


def test_the_margin_covers_what_a_user_goes_on_to_post(profiles):
    """Users of this circle keep their interests, so their first days are a sample of the rest."""
    users = [f"wonk_{number}" for number in range(1, 21)]
    pairs = list(
        zip(profiles.get_many(users, until="2025-03-15"), profiles.get_many(users, "2025-03-15"), strict=True)
    )
    errors = [
        (abs(t.share - shares_of(early).get(t.id, 0)), early.margin)
        for early, late in pairs
        for t in late.topics[:2]
    ]
    assert sum(error <= margin for error, margin in errors) >= 0.9 * len(errors)
    assert sum(error > margin / 4 for error, margin in errors) >= 0.3 * len(
        errors
    )  # nor is it needlessly wide
