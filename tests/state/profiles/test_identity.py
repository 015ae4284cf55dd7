"""Each post counts once, however it comes again."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from mumd.state.profiles import lookup
from mumd.state.profiles.identity import numbers_of
from mumd.state.redis.connection import Connection
from mumd.state.redis.namespace import prepare
from tests.helpers import counts_in, open_store, post_counts
from tests.state.checkpoint.simulation import START, Post, Worker
from tests.state.profiles.tweets import GOAL, replay, tweet


@pytest.mark.parametrize("write", [pl.DataFrame.write_csv, pl.DataFrame.write_ndjson])
def test_two_files_whose_ids_are_row_numbers_hold_different_posts(warm, posts, write):
    # Each id also has the same author in both.
    first = posts[:2000].with_columns(id=pl.int_range(2000))
    second = posts[2000:4000].with_columns(id=pl.int_range(2000), user=first["user"])
    write(first, "first")
    write(second, "second")
    assert replay(warm, ["first", "second"]).skipped == {}
    assert post_counts(warm) == counts_in(pl.concat([first, second]))


def test_an_id_is_only_its_authors(warm):
    assert replay(warm, [tweet(7, "1", "one"), tweet(7, "2", "two")]).scored == 2


def test_a_file_without_ids_may_be_exported_again_in_any_way(warm, posts):
    rows = pl.concat([posts[:500], posts[:3], posts[500:600]]).drop("id")  # three rows stand twice
    rows = rows.with_columns(pl.col("text").str.replace(" ", "\n"))
    rows[:503].write_csv("first.csv")
    rows.reverse().write_csv("newest-first.csv")
    rows.sort("user").write_csv("sorted.csv")
    Path("crlf.csv").write_bytes(rows.write_csv().replace("\n", "\r\n").encode())
    assert replay(warm, "first.csv").scored == 503
    assert replay(warm, "newest-first.csv").scored == 603
    assert replay(warm, ["sorted.csv", "crlf.csv"]).skipped == {"repeat": 503 + 2 * 603}
    assert post_counts(warm) == counts_in(rows)


def test_mending_one_line_adds_one_post(warm, posts):
    lines = posts[:300].drop("id").write_ndjson().splitlines(keepends=True)
    Path("posts.jsonl").write_text("".join([*lines[:100], lines[100][:20] + "\n", *lines[101:]]))
    assert replay(warm, "posts.jsonl").scored == 299
    Path("posts.jsonl").write_text("".join(lines))
    assert replay(warm, "posts.jsonl").scored == 300


def test_an_export_in_another_time_zone_or_with_cut_texts_is_repeats(warm, posts):
    replay(warm, posts[:300])
    replay(warm, posts[:300].with_columns(pl.col("time").str.replace("Z", "+02:00")))
    assert replay(warm, posts[:300].with_columns(pl.col("text") + " …")).skipped == {"repeat": 600}


@pytest.mark.parametrize("order", [1, -1])
def test_an_edit_is_a_repeat_whichever_version_comes_first(warm, order):
    history = {"initial_tweet_id": "500", "edit_tweet_ids": ["500", "900"]}
    replay(warm, [tweet(id, day=id / 100) for id in range(400, 800) if id != 500])
    for version in [tweet(500, day=5), tweet(900, text=GOAL, day=9, edit_history=history)][::order]:
        counts = replay(warm, [version])
    assert (counts.scored, counts.skipped) == (400, {"repeat": 1})


def test_ids_that_end_in_a_counter_keep_their_order_and_stay_apart():
    rising = [
        ["9", "10", "1212162042230181888"],
        [
            f"at://did:plc:a/app.bsky.feed.post/{key}"
            for key in ("3kzzzzzzzzzzz", "3l27aaaaaaaaa", "3l2a222222222")
        ],
        [f"https://a.social/users/b/statuses/{number}" for number in (99, 110_000_000_000_000_000)],
    ]
    for ids in rising:
        assert (np.diff(numbers_of(ids)) < 2**63).all()  # unsigned, so a fall would wrap round
    alike = ["7", "07", "007", "a7", "b7", "a07", "0", "00", "a", "1" * 19, "1" * 20, "2" + "1" * 19]
    assert len(set(numbers_of(alike))) == len(alike)


def test_there_is_no_window_and_a_commit_moves_no_more_for_a_long_past(empty, monkeypatch):
    moved, send, receive = [], Connection.send, Connection.receive

    def posts(start, count):
        return [Post(str(10**18 + n), "1", time=START + n) for n in range(start, start + count)]

    def bytes_moved(start):
        """The median of several commits, each of which fills a page."""
        sizes = []
        with monkeypatch.context() as patch:
            patch.setattr(
                Connection, "send", lambda own, commands: send(own, moved.append(commands) or commands)
            )
            patch.setattr(Connection, "receive", lambda *both: moved.append(receive(*both)) or moved[-1])
            for at in range(start, start + 500, 100):
                moved.clear()
                worker.take(posts(at, 100))
                sizes.append(len(repr(moved)))
        return np.median(sizes)

    with open_store(empty) as store:
        prepare(store)
        worker = Worker(store)
        early = bytes_moved(0)
        worker.take(posts(500, 60_000))
        assert bytes_moved(60_500) < 1.3 * early
        assert Worker(store).take(posts(-1, 61_001)).scored == 1
        assert len(lookup.history(store, ["1"]).times) == 61_001
