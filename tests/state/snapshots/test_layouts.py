"""Restores between layouts, restores and upgrades that are cut short, and erasure from every copy."""

import itertools
import shutil
import zipfile
from pathlib import Path

import pytest

import mumd
from mumd.errors import Unavailable
from mumd.state.redis import transaction
from mumd.state.redis.connection import Connection
from mumd.state.redis.meta import Meta
from mumd.state.snapshots.archive import open_archive
from tests.helpers import counts_in, flags, open_store, post_counts, restore, status_of
from tests.helpers import mumd as run_mumd
from tests.state.snapshots.test_snapshots import back_up, bring_back, everything
from tests.state.test_formats import FORMAT_1

SECRET = "my quokka lives in Zanzibar"


class Killed(BaseException):
    pass


@pytest.fixture
def kill_at(monkeypatch):
    """Runs an action, which sends nothing after its so-manieth write. Returns whether it got to its end."""
    send, writes = Connection.send, {"SET", "HSET", "SADD", "ZADD", "RPUSH", "XADD", "MULTI", "UNLINK", "DEL"}
    monkeypatch.setattr(transaction, "LOCK_MS", 40)

    def run(step, action):
        left = [step]

        def counted(connection, commands):
            left[0] -= commands[0][0] in writes and "PX" not in commands[0]  # locks are polled by the clock
            if left[0] < 0:
                raise Killed
            send(connection, commands)

        with monkeypatch.context() as patch:
            patch.setattr(Connection, "send", counted)
            patch.setattr("threading.excepthook", lambda _: None)  # the thread that renews a lock dies too
            try:
                action()
            except Killed:
                return False
        return True

    return run


def replay(posts, place):
    return mumd.replay(posts, frozen=True, snapshot_every=0, **place)


def with_a_secret(posts):
    """The user wonk_1 says something that nobody else does."""
    first = posts["user"].index_of("wonk_1")
    return posts.with_columns(posts["text"].scatter(first, f"{posts['text'][first]} {SECRET}"))


def held_text(store):
    keys = store.one("KEYS", f"{store.namespace}:*")
    store.one("CONFIG", "SET", "rdbcompression", "no")
    return b"".join(dump or b"" for dump in store.ask(*(("DUMP", key) for key in keys)))


def content(backup):
    with zipfile.ZipFile(backup) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_a_backup_goes_from_any_layout_into_any_other(cluster_place, sentinels, model_snapshot, posts):
    posts = posts.with_columns(handle="@" + posts["user"].str.to_uppercase().str.tail(3))  # many namesakes
    posts[:3000].write_ndjson("posts.jsonl")
    first = {"state": "state"}
    restore(first, model_snapshot)
    replay("posts.jsonl", first)
    handles = posts["handle"].unique().to_list()

    def answers(place):
        with mumd.Profiles(**place) as profiles:
            named = [one and one.user for one in profiles.get_many(handles)]
            status, (people, *views) = profiles.status(), everything(place)
            return sorted(people, key=lambda one: one.user), named, status.posts, status.users, *views

    source, before = first, answers(first)
    for target, shards in ((cluster_place, None), ({"redis": sentinels.url}, 5), ({"state": "last"}, None)):
        bring_back(target | {"shards": shards}, back_up(source))
        assert answers(target) == before
        source = target
    posts.write_ndjson("posts.jsonl")
    for place in (cluster_place, source):
        assert replay("posts.jsonl", place).read_now == 3000
        assert post_counts(place) == counts_in(posts)


def test_a_restore_in_place_changes_the_shards_under_a_reader(warm_place, posts):
    replay(posts[:1000], warm_place)
    with mumd.Profiles(**warm_place) as reader, open_store(warm_place) as store:
        before = reader.get("wonk_1")
        for shards in (4, 2, 1):
            bring_back(warm_place | {"shards": shards}, back_up(warm_place), replace=True)
            assert reader.get("wonk_1") == before
        assert not store.one("KEYS", f"{store.namespace}:{{*")


def test_a_restore_that_is_killed_leaves_the_old_state_or_the_new(own_redis, model_snapshot, posts, kill_at):
    place = {"redis": own_redis()}
    restore(place | {"shards": 2}, model_snapshot)
    backups, counts = {}, {size: counts_in(posts[:size]) for size in (100, 200)}
    for size in counts:
        replay(posts[:size], place)
        backups[size] = back_up(place, Path(f"{size}.mumd"))
    outcomes = []
    for step in itertools.count(0, 4):
        other = 100 if post_counts(place) == counts[200] else 200
        ended = kill_at(step, lambda other=other: bring_back(place, backups[other], replace=True))
        assert post_counts(place) in counts.values()
        with open_store(place) as store:
            assert len({meta.text("uuid") for meta in Meta.read_all(store)}) == 1
        outcomes.append(post_counts(place) == counts[other])
        if ended:
            break
    assert not outcomes[0] and outcomes[-1] and any(outcomes[:-1])


def test_an_upgrade_that_is_killed_at_any_step_starts_again(kill_at):
    for step in itertools.count(0, 5):
        shutil.copytree(FORMAT_1 / "state", folder := f"state-{step}")
        with open_store({"state": folder}) as store:
            ended = kill_at(step, lambda store=store: store.shards)
            found = post_counts({"state": folder}), status_of({"state": folder}).posts
            assert not store.one("KEYS", "*restoring*")
        first = found if not step else first  # noqa: F821
        assert found == first and found[1].scored == 1500
        if ended:
            break
    assert step > 10


def test_forgetting_reaches_own_backups_and_names_the_others(model_snapshot, posts):
    restore({}, model_snapshot)
    mumd.replay(with_a_secret(posts[:1000]))
    own = Path(run_mumd("snapshot", "save", "--full").stdout.strip())
    outside = back_up({}, Path("outside.mumd"))
    abandoned = shutil.copy(own, own.with_name(f".{own.name}.abcd1234.partial"))
    assert SECRET.encode() in content(own)
    done = run_mumd("forget", "wonk_1")
    assert str(outside.resolve()) in done.stdout + done.stderr and str(own) not in done.stderr
    assert SECRET.encode() not in content(own) and not abandoned.exists()
    remaining = {user: count for user, count in counts_in(posts[:1000]).items() if user != "wonk_1"}
    for place, backup in (({}, outside), ({"state": "elsewhere"}, own)):
        bring_back(place, backup, replace=True)
        replay(posts[:1000].reverse(), place)
        assert post_counts(place) == remaining
    untouched = own.read_bytes()
    run_mumd("forget", "wonk_2", "--state", "elsewhere")
    assert own.read_bytes() == untouched
    logs = Path("mumd-state").glob("appendonlydir/*")
    assert not [log for log in logs if SECRET.encode() in log.read_bytes()]


def test_forgetting_on_a_full_server_clears_an_interrupted_restore(own_redis, model_snapshot, posts, kill_at):
    place = {"redis": own_redis()}
    restore(place, model_snapshot)
    mumd.replay(with_a_secret(posts[:1000]), **place)
    backup = Path(run_mumd("snapshot", "save", "--full", *flags(place)).stdout.strip())
    with open_store(place) as store:
        for step in itertools.count(0, 3):
            assert not kill_at(step, lambda: bring_back(place, backup, replace=True))
            if any(store.one("EXISTS", key) for key in store.one("KEYS", "*restoring:sample")):
                break
        assert SECRET.encode() in held_text(store)
        store.one("CONFIG", "SET", "maxmemory", 1)
        run_mumd("forget", "wonk_1", *flags(place))
        assert SECRET.encode() not in held_text(store) + content(backup)
    with open_archive(backup) as archive:
        archive.verify()


def test_a_restore_notices_writes_that_a_failover_lost(warm_place, posts, monkeypatch):
    replay(posts[:500], warm_place)
    backup, send, sent = back_up(warm_place), Connection.send, itertools.count()
    replay(posts[:600], warm_place)

    def losing(connection, commands):
        is_lost = commands[-1][0] == "INCR" and next(sent) == 3
        send(connection, [*[("PING",)] * (len(commands) - 1), ("EXISTS", "none")] if is_lost else commands)

    monkeypatch.setattr(Connection, "send", losing)
    with pytest.raises(Unavailable, match="lost writes"):
        bring_back(warm_place, backup, replace=True)
    assert post_counts(warm_place) == counts_in(posts[:600])


def test_a_full_backup_replaces_a_state_whose_log_is_damaged(model_snapshot, posts):
    restore({}, model_snapshot)
    replay(posts[:500], {})
    backup = back_up({})
    [log] = Path("mumd-state").glob("appendonlydir/*.incr.aof")
    log.write_bytes(b"rubbish\r\n" + log.read_bytes())
    assert "has been moved to" in run_mumd("snapshot", "restore", backup, "--replace").stderr
    assert post_counts({}) == counts_in(posts[:500])
