"""Each of these ends in a right result or one clear sentence, with nothing lost."""

import json
import signal
import subprocess

import pytest
import redis

import mumd
from mumd.errors import MumdError
from mumd.state.profiles.keys import PROFILES
from mumd.state.redis.meta import Meta
from tests.helpers import (
    MUMD,
    counts_in,
    flags,
    open_store,
    post_counts,
    restore,
    status_of,
    wait_until,
    write_lines,
)
from tests.helpers import mumd as run_mumd


def test_thirty_posts_wait_and_are_scored_when_more_come(place, posts):
    posts[:30].write_ndjson("few.jsonl")
    outcome = mumd.replay("few.jsonl", **place)
    assert (outcome.posts.read, outcome.posts.waiting, outcome.users) == (30, 30, 0)
    assert outcome.waiting_because
    posts[30:1500].write_ndjson("more.jsonl")
    assert mumd.replay("more.jsonl", **place).posts.waiting == 0
    assert post_counts(place) == counts_in(posts[:1500])


def test_one_author_gets_a_profile(posts):
    mumd.replay([post | {"user": "only"} for post in posts[:1500].to_dicts()])
    assert post_counts({}) == {"only": 1500}


def test_a_file_of_links_alone_fails_and_says_why(tmp_path):
    links = write_lines(
        tmp_path / "links.jsonl", ({"user": "a", "text": f"https://t.co/{n}"} for n in range(50))
    )
    with pytest.raises(MumdError, match="None of the 50 posts has a word"):
        mumd.replay(links)


def test_bad_records_are_counted_and_kept_with_their_place(warm_place, posts, tmp_path):
    good = posts[:2].write_ndjson().splitlines()
    unknown = json.dumps({"id": "x", "user": "a", "text": "zzyzx qwrtp"})
    (tmp_path / "mixed.jsonl").write_text("\n".join([good[0], "{secret words", unknown, good[1], ""]))
    counts = mumd.replay("mixed.jsonl", **warm_place).posts
    assert (counts.read, counts.scored, counts.skipped["no_known_word"]) == (4, 2, 1)
    [reject] = json.loads(run_mumd("rejects", "--json", *flags(warm_place)).stdout)
    assert (reject["source"], reject["line"], reject["record"]) == ("mixed.jsonl", 2, "{secret words\n")
    assert counts.skipped[reject["reason"]] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["replay", "missing.jsonl"], "missing.jsonl"),
        (["replay", "empty.jsonl"], "empty.jsonl"),
        (["status", "--redis", "unix://:hunter2@/nowhere/redis.sock"], "Cannot reach Redis"),
        (["status"], "no state in mumd-state"),
        (["replay", "empty.jsonl", "--batch-size", "many"], "--batch-size"),
    ],
)
def test_a_mistake_gets_one_sentence_that_names_it(tmp_path, arguments, cause):
    (tmp_path / "empty.jsonl").touch()
    done = run_mumd(*arguments, check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert cause in done.stderr and "hunter2" not in done.stderr


def test_a_full_redis_stops_the_replay_and_loses_nothing(own_redis, model_snapshot, posts, posts_file):
    place = {"redis": own_redis()}
    restore(place, model_snapshot)
    with redis.Redis.from_url(place["redis"]) as client:
        client.config_set("maxmemory", client.info("memory")["used_memory"] + 1_000_000)
        with pytest.raises(MumdError, match="out of memory"):
            mumd.replay(posts_file, batch_size=100, **place)
        assert sum(post_counts(place).values()) == status_of(place).posts.scored < len(posts)
        client.config_set("maxmemory", 0)
    mumd.replay(posts_file, **place)
    assert post_counts(place) == counts_in(posts)


def test_a_redis_that_evicts_is_refused(own_redis, posts_file):
    with pytest.raises(MumdError, match="maxmemory-policy allkeys-lru"):
        mumd.replay(posts_file, redis=own_redis("--maxmemory-policy", "allkeys-lru"))


def test_a_wrong_password_is_named_but_not_shown(own_redis):
    url = own_redis("--requirepass", "right").replace("://", "://:hunter2@")
    with pytest.raises(MumdError, match="password") as caught, mumd.Profiles(url) as profiles:
        profiles.status()
    assert "hunter2" not in str(caught.value)


def test_a_user_confined_to_the_namespace_can_do_everything(own_redis, model_snapshot, posts, posts_file):
    rules = "on >pw ~mumd:* &mumd:* +@all -@dangerous +info +function|load"
    place = {"redis": own_redis("--user", "worker", *rules.split()).replace("://", "://worker:pw@")}
    restore(place, model_snapshot)
    mumd.replay(posts_file, frozen=True, **place)
    assert post_counts(place) == counts_in(posts)


def test_someone_elses_key_is_left_alone(place, posts_file):
    with open_store(place) as store:
        store.one("SET", store.keys[PROFILES], "theirs")
        with pytest.raises(MumdError, match="is not mumd's"):
            mumd.replay(posts_file, **place)
        assert store.ask(("GET", store.keys[PROFILES]), ("EXISTS", store.keys.meta)) == [b"theirs", 0]


def test_a_newer_format_is_refused_by_writers_and_readers(warm_place, posts_file):
    with open_store(warm_place) as store:
        store.one("HSET", store.keys.meta, "format", 3)
    for attempt in (lambda: mumd.replay(posts_file, **warm_place), lambda: post_counts(warm_place)):
        with pytest.raises(MumdError, match="has format 3"):
            attempt()


def test_the_half_life_cannot_change_under_stored_profiles(warm_place, posts_file):
    with pytest.raises(MumdError, match="--half-life-days 30"):
        mumd.replay(posts_file, half_life_days=7, **warm_place)


def test_ctrl_c_commits_and_stops_and_the_same_command_resumes(model_snapshot, posts):
    place = {"state": "state"}
    restore(place, model_snapshot)
    lines = posts.drop("id").write_ndjson()
    command = [*MUMD, "replay", "-", "--frozen", *flags(place)]
    with (
        open_store(place) as store,
        subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as replay,
    ):
        replay.stdin.write("".join(lines.splitlines(keepends=True)[:1000]))
        replay.stdin.flush()
        wait_until(lambda: Meta.read(store).count("read") == 1000)
        replay.send_signal(signal.SIGINT)
        assert replay.wait(30) == 130
        assert "resumes" in replay.stderr.read()
    run_mumd(*command[len(MUMD) :], input=lines)
    assert post_counts(place) == counts_in(posts)


def test_assignments_never_overwrite_an_input(posts, tmp_path):
    posts.write_csv("posts.csv")
    with pytest.raises(MumdError, match="among the inputs"):
        mumd.replay("posts.csv", assignments=tmp_path / "posts.csv")
    assert (tmp_path / "posts.csv").read_text() == posts.write_csv()
