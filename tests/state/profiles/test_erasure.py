"""`forget` erases the right person, and all of them."""

from pathlib import Path

import pytest

import mumd
from mumd.errors import MumdError
from mumd.state.checkpoint import buffers
from mumd.state.profiles import erasure
from tests.cli.running import run
from tests.helpers import counts_in, flags, open_store, post_counts, restore, status_of, write_lines
from tests.state.profiles.tweets import GOAL, ROCKET, in_redis, replay, tweet


@pytest.fixture(autouse=True)
def _no_log_rewrite_on_the_shared_server(request, monkeypatch):
    if "empty" in request.fixturenames:
        monkeypatch.setattr(erasure, "erase_from_copies", lambda *_: [])


def forget(place, *names):
    return run("forget", *names, *flags(place))


def by_handle(name, number=1):
    return {"user": name, "text": f"{ROCKET} {number}", "time": "2025-04-01T10:00:00Z"}


def on_disk(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def test_forget_leaves_no_trace_on_disk_even_after_a_restore(model_snapshot, posts, tmp_path):
    restore({}, model_snapshot)
    theirs = write_lines(tmp_path / "theirs.jsonl", map(tweet, range(1, 24)))
    theirs.write_text(theirs.read_text() + '{"user": "vanishing", "text": "cut short\n')
    mumd.replay(posts[:500])
    mumd.replay(theirs)
    traces = (b"424242", b"Vanishing", b"vanishing", b"xyzzy secret", b"cut short")
    assert all(trace in on_disk("mumd-state") for trace in traces)
    backup = run("snapshot", "save", "--full").strip()
    assert forget({}, "@vanishing") == "Forgot 424242 (@Vanishing).\n"
    assert [trace for trace in traces if trace in on_disk("mumd-state")] == []
    run("snapshot", "restore", backup, "--replace")
    assert [trace for trace in traces if trace in on_disk("mumd-state")] == []
    assert replay({}, [tweet(99)]).skipped["forgotten"] == 1
    assert post_counts({}) == counts_in(posts[:500])


@pytest.mark.parametrize(("order", "shards"), [(1, 1), (-1, 1), (-1, 5)])
def test_a_handle_belongs_to_whoever_posted_under_it_last(empty, model_snapshot, order, shards):
    restore((place := empty) | {"shards": shards}, model_snapshot)
    records = [
        tweet(1, "111", "reused", day=-3000),
        tweet(2, "222", "reused"),
        tweet(3, "222", "moved_on", day=9),
    ]
    replay(place, records[::order], batch_size=1)
    with mumd.Profiles(**place) as profiles:
        assert (profiles["reused"].user, profiles["222"].handle) == ("222", "moved_on")
    assert forget(place, "reused") == "Forgot 222 (@moved_on).\n"
    assert post_counts(place) == {"111": 1}
    assert b"moved_on" not in in_redis(place)


def test_exact_case_wins_and_a_name_that_fits_several_is_not_guessed(warm):
    replay(warm, [tweet(1, "1", "CaseTwin"), tweet(2, "2", "casetwin", day=1), tweet(3, "3", "1", day=2)])
    with pytest.raises(MumdError, match=r"CASETWIN fits several people.* 2 \(@casetwin\), 1 \(@CaseTwin\)"):
        forget(warm, "3", "CASETWIN")
    with mumd.Profiles(**warm) as profiles:
        assert [profiles[name].user for name in ("CaseTwin", "casetwin", "1", "@1", "3")] == list("12133")
    assert forget(warm, "CaseTwin") == "Forgot 1 (@CaseTwin).\n"
    replay(warm, [tweet(4, "1", "CaseTwin"), tweet(5, "2", "casetwin")])
    assert post_counts(warm) == {"2": 2, "3": 1}


def test_a_forgotten_user_is_barred_under_their_other_names(warm):
    replay(warm, [tweet(1)])
    replay(warm, [by_handle("acct_x"), by_handle("Only_Name")])
    forget(warm, "424242", "acct_x", "only_name")
    replay(warm, [by_handle("vanishing"), by_handle("Acct_X"), by_handle("other")])
    # The last has an id of their own, and has taken a handle that fell free.
    counts = replay(warm, [tweet(2, "77", "ONLY_NAME"), tweet(3, "88", "Vanishing")])
    assert (counts.skipped, post_counts(warm)) == ({"forgotten": 3}, {"other": 1, "88": 1})


def test_forget_names_a_profile_that_may_be_the_same_person(warm):
    replay(warm, [tweet(1)])
    replay(warm, [by_handle("vanishing")])
    with open_store(warm) as store:
        [note] = erasure.forget(store, ["424242"]).notes
    assert note.startswith("vanishing also goes by the name") and post_counts(warm) == {"vanishing": 1}


def test_retweets_and_broken_records_of_a_forgotten_user_are_not_held(warm, tmp_path):
    def records(id):
        retweet = tweet(id, "5", "Fan", f"RT @Vanishing: {ROCKET}", retweeted_status=tweet(id + 1))
        path = write_lines(tmp_path / f"{id}.jsonl", [retweet, tweet(id + 2, "5", "Fan", f"{GOAL} plugh")])
        path.write_text(path.read_text() + '{"user": {"id_str": "424242"}, "text": "xyzzy cut short\n')
        return path

    replay(warm, [tweet(1)], frozen=False)
    replay(warm, records(10), frozen=False)
    forget(warm, "424242")
    assert b"xyzzy" not in in_redis(warm)
    replay(warm, records(20), frozen=False)
    replay(warm, [{"user": "5", "text": f"RT @vanishing: {ROCKET} xyzzy"}], frozen=False)
    assert b"xyzzy" not in in_redis(warm) and b"plugh 22" in in_redis(warm)
    assert post_counts(warm) == {"5": 5}


def test_forgetting_reaches_posts_that_wait_for_the_first_model(empty):
    replay(empty, [tweet(1), tweet(2), tweet(3, "5", "Stays")])
    assert forget(empty, "Vanishing", "stranger").splitlines() == [
        "Forgot 424242 (@Vanishing).",
        "Nothing was held of stranger; that id is now barred.",
    ]
    with open_store(empty) as store:
        assert buffers.read_waiting(store)["user"].to_list() == ["5"]
    counts = status_of(empty).posts
    assert (counts.read, counts.waiting, counts.skipped) == (3, 1, {"forgotten": 2})
