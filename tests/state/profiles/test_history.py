"""Periods, --history-days and --expire-days, and where history begins after an upgrade."""

import shutil
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

import mumd
from mumd.state.profiles import lookup
from mumd.state.profiles.keys import HANDLES, HEADS, REGULARS
from tests.helpers import counts_in, open_store, post_counts
from tests.state.profiles.tweets import deletion, replay, tweet

FORMAT_1 = Path(__file__).parents[1] / "format-1"


def test_assignments_hold_all_that_a_profile_and_its_history_are_made_of(warm, posts):
    replay(
        warm,
        posts[:3000].with_columns(pl.col("text") + " " + pl.col("text").reverse()),
        assignments="out.csv",
    )
    rows = pl.read_csv("out.csv", try_parse_dates=True, infer_schema_length=None)
    user = rows.drop_nulls("weight_2")["user"][0]
    rows = rows.filter(user=user)
    assert rows["theme"].is_not_null().all()
    with mumd.Profiles(**warm) as profiles:
        for since in (None, rows["time"][len(rows) // 2]):
            own = rows.filter(pl.col("time") >= since) if since else rows
            parts = (own.select(topic=f"topic{n}", weight=f"weight{n}") for n in ("", "_2", "_3"))
            sums = (
                pl.concat(parts, how="vertical_relaxed").drop_nulls().cast(pl.Float64).group_by("topic").sum()
            )
            shares = {topic.id: topic.share for topic in profiles.get(user, since=since).topics}
            assert shares == pytest.approx(
                {topic: 100 * weight / len(own) for topic, weight in sums.iter_rows()}
            )


def test_history_days_drops_records_but_never_lets_a_post_count_twice(warm, capfd):
    records = [tweet(10_000 + n, day=n / 10) for n in range(2000)]
    replay(warm, records, history_days=50)
    with open_store(warm) as store:
        times, begins = lookup.history(store, ["424242"]).times, lookup.totals(store).history_from
    posted = [datetime.fromisoformat(record["created_at"]).timestamp() for record in records]
    assert sorted(times) == sorted(time for time in posted if time >= begins) and 400 < len(times) < 800
    counts = replay(warm, [*records[::-1], tweet(1, day=-9), tweet(20_000, day=200)])
    assert counts.skipped == {"repeat": len(times), "too_old": 2000 - len(times)}
    assert post_counts(warm) == {"424242": 2002}
    assert "--history-days" in capfd.readouterr().err


def test_idle_users_expire_by_the_streams_clock(warm, posts):
    early = posts[:50].with_columns(user=pl.lit("Left"))
    replay(warm, pl.concat([early, posts[3000:]]), expire_days=60)
    assert post_counts(warm) == counts_in(posts[3000:])
    with open_store(warm) as store:
        assert not store.one("EXISTS", store.keys[HANDLES]) and not store.one(
            "HEXISTS", store.keys[HEADS], "Left"
        )
        assert store.one("ZSCORE", store.keys[REGULARS], "Left") is None


def test_an_upgraded_user_has_history_only_from_the_upgrade_on():
    shutil.copytree(FORMAT_1 / "state", "state")
    place, posts = {"state": "state"}, pl.read_ndjson(FORMAT_1 / "posts.jsonl.zst")
    old = posts.filter(user="wonk_1")
    with open_store(place) as store:
        later = [tweet(1, "wonk_1", None, day=400), tweet(2, "wonk_1", None, day=401)]
        replay(place, [*later, deletion(1, "wonk_1"), deletion(old["id"][0], "wonk_1")])
        assert replay(place, old[1:]).skipped["repeat"] == len(old) - 1
        assert post_counts(place)["wonk_1"] == len(old) + 1
        assert len(lookup.history(store, ["wonk_1"]).times) == 1
        assert lookup.totals(store).history_from == datetime.fromisoformat(posts["time"].max()).timestamp()
        # As if the window had been full, and had lost ids: an old post may then be one of those.
        store.one("HSET", store.keys.meta, "seen_trimmed", 1)
        assert replay(place, old.with_columns(id="new" + pl.col("id"))).skipped["too_old"] == len(old)
