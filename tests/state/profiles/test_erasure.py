from pathlib import Path

import polars as pl

import mumd
from mumd.state.checkpoint import buffers
from mumd.state.profiles import erasure
from tests.helpers import counts_in, open_store, post_counts, restore, status_of, write_lines
from tests.helpers import mumd as run_mumd


def tweet(id, user="424242", handle="Vanishing", text="rocket orbit xyzzy secret"):
    return {"id_str": str(id), "user": {"id_str": user, "screen_name": handle}, "text": f"{text} {id}"}


def deletion(id):
    return {"delete": {"status": {"id_str": str(id), "user_id_str": "424242"}}}


def on_disk(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def test_forget_leaves_no_trace_on_disk_and_is_final(model_snapshot, posts, tmp_path):
    restore({}, model_snapshot)
    theirs = write_lines(tmp_path / "theirs.jsonl", map(tweet, range(1, 30)))
    theirs.write_text(theirs.read_text() + '{"user": "vanishing", "text": "cut short\n')
    mumd.replay(posts[:500])
    mumd.replay(theirs)
    traces = (b"424242", b"Vanishing", b"vanishing", b"xyzzy secret", b"cut short")
    assert all(trace in on_disk("mumd-state") for trace in traces)
    assert run_mumd("forget", "@vanishing").stdout == "Forgot 424242 (@Vanishing).\n"
    assert [trace for trace in traces if trace in on_disk("mumd-state")] == []
    assert mumd.replay(write_lines(tmp_path / "later.jsonl", [tweet(99)])).posts.skipped["forgotten"] == 1
    assert post_counts({}) == counts_in(posts[:500])


def test_forgetting_reaches_posts_that_wait_for_the_first_model(place, tmp_path):
    mumd.replay(write_lines(tmp_path / "few.jsonl", [tweet(1), tweet(2), tweet(3, "5", "Stays")]), **place)
    with open_store(place) as store:
        done = erasure.forget(store, ["Vanishing", "stranger"])
        assert (done.erased, done.unknown) == ({"424242": "Vanishing"}, ["stranger"])
        assert buffers.read_waiting(store)["user"].to_list() == ["5"]
    counts = status_of(place).posts
    assert (counts.read, counts.waiting, counts.skipped) == (3, 1, {"forgotten": 2})


def test_a_deletion_notice_removes_a_waiting_post(place, tmp_path):
    records = write_lines(tmp_path / "stream.jsonl", [tweet(1), tweet(2), deletion(1), deletion(1)])
    counts = mumd.replay(records, batch_size=2, **place).posts
    assert (counts.read, counts.waiting, counts.skipped) == (2, 1, {"deleted": 1})


def test_a_deletion_notice_removes_a_scored_posts_held_text(warm_place, tmp_path):
    mumd.replay(
        write_lines(tmp_path / "stream.jsonl", [tweet(1), tweet(2), deletion(1)]), batch_size=2, **warm_place
    )
    with open_store(warm_place) as store:
        assert buffers.read_sample(store)["id"].to_list() == ["2"]


def test_idle_users_expire_by_the_streams_clock(warm_place, posts):
    early = posts[:50].with_columns(user=pl.lit("Left"))
    mumd.replay(pl.concat([early, posts[3000:]]), expire_days=60, frozen=True, **warm_place)
    assert post_counts(warm_place) == counts_in(posts[3000:])
    with open_store(warm_place) as store:
        assert not store.one("EXISTS", store.keys.handles)
        assert store.one("ZSCORE", store.keys.regulars, "Left") is None
