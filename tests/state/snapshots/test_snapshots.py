import json
import zipfile
from pathlib import Path

import pytest

import mumd
from mumd.errors import MumdError
from mumd.state.checkpoint.keys import SAMPLE
from mumd.state.profiles import erasure
from mumd.state.redis.meta import Meta
from mumd.state.snapshots.archive import open_archive
from mumd.state.snapshots.backup import save_full
from mumd.state.snapshots.full_restore import restore_full
from mumd.state.snapshots.model_snapshots import save_model
from tests.helpers import counts_in, flags, open_store, post_counts, restore, status_of
from tests.helpers import mumd as run_mumd


def back_up(place, path=Path("full.mumd")):
    with open_store(place) as store:
        save_full(store, path)
    return path


def bring_back(place, path, replace=False):
    with open_archive(path) as archive, open_store(place) as store:
        restore_full(store, archive, replace)


def everything(place):
    with mumd.Profiles(**place) as profiles:
        return list(profiles), profiles.topics(), profiles.stories(), profiles.groups(), profiles.events()


def test_a_new_deployment_starts_from_a_snapshot_without_warm_up(warm_place, posts):
    outcome = mumd.replay(posts[:5], **warm_place)
    assert (outcome.posts.scored, outcome.posts.waiting) == (5, 0)


def test_a_snapshot_holds_no_post_text_or_user(model_snapshot):
    with zipfile.ZipFile(model_snapshot) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"rocket" in content
    assert b"launched the rocket" not in content and b"stargazer_" not in content


def test_restoring_an_older_model_rewinds_neither_ids_nor_profiles(posts):
    place = {"state": "state"}
    mumd.replay(posts[:2000], batch_size=500, **place)
    with open_store(place) as store:
        save_model(store, Path("early.mumd"))
    early = {topic.id for topic in everything(place)[1]}
    mumd.replay(posts[2000:], batch_size=500, **place)
    epoch, (profiles, topics, *_) = status_of(place).epoch, everything(place)
    assert {topic.id for topic in topics} - early, "a topic should have been born"
    restore(place, "early.mumd")
    assert everything(place)[0] == profiles and status_of(place).epoch == epoch + 1
    states = {topic.id: topic.state for topic in everything(place)[1]}
    assert set(states) == {topic.id for topic in topics}
    assert {state for id, state in states.items() if id not in early} == {"dormant"}


def test_another_states_topics_are_not_restored_over_profiles(posts, model_snapshot):
    mumd.replay(posts[:1500], state="state")
    with pytest.raises(MumdError, match="another state"):
        restore({"state": "state"}, model_snapshot)


def test_a_full_backup_moves_everything_between_servers(warm_place, posts, posts_file, own_redis):
    posts[:3000].write_ndjson("first.jsonl")
    mumd.replay("first.jsonl", frozen=True, **warm_place)
    elsewhere = {"redis": own_redis()}
    bring_back(elsewhere, back_up(warm_place))
    assert everything(elsewhere) == everything(warm_place)
    assert mumd.replay(posts_file, frozen=True, **elsewhere).read_now == 3000
    assert mumd.replay(posts.reverse(), **elsewhere).posts.skipped == {"repeat": 6000}
    assert post_counts(elsewhere) == counts_in(posts)


def test_going_back_to_a_backup_needs_consent_and_revives_no_forgotten_user(warm_place, posts):
    mumd.replay(posts[:1000], **warm_place)
    backup = back_up(warm_place)
    mumd.replay(posts[1000:1500], **warm_place)
    with open_store(warm_place) as store:
        erasure.forget(store, ["wonk_1"])
    with pytest.raises(MumdError, match="--replace"):
        bring_back(warm_place, backup)
    bring_back(warm_place, backup, replace=True)
    assert post_counts(warm_place) == {
        user: n for user, n in counts_in(posts[:1000]).items() if user != "wonk_1"
    }
    with open_store(warm_place) as store:
        assert not any(b"\xa6wonk_1" in row for row in store.one("HVALS", store.keys[SAMPLE]))
        assert not store.one("KEYS", f"{store.keys.namespace}:restoring:*")


def flip_a_bit(content):
    return content[:5000] + bytes([content[5000] ^ 1]) + content[5001:]


def from_a_later_release(content):
    Path("later.zip").write_bytes(content)
    with zipfile.ZipFile("later.zip") as old, zipfile.ZipFile("new.zip", "w") as new:
        new.writestr("manifest.json", json.dumps(json.loads(old.read("manifest.json")) | {"format": 3}))
    return Path("new.zip").read_bytes()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (flip_a_bit, "is damaged"),
        (lambda content: content[:-100], "is damaged"),
        (from_a_later_release, "has format 3"),
    ],
)
def test_a_damaged_or_newer_snapshot_is_refused_by_name_and_changes_nothing(model_snapshot, spoil, cause):
    place = {"state": "state"}
    restore(place, model_snapshot)
    Path("bad.mumd").write_bytes(spoil(Path(model_snapshot).read_bytes()))
    with open_store(place) as store:
        before = Meta.read(store).fields
        for command in ("verify", "restore"):
            assert (
                f"bad.mumd {cause}"
                in run_mumd("snapshot", command, "bad.mumd", *flags(place), check=False).stderr
            )
        assert Meta.read(store).fields == before


def test_only_the_latest_automatic_snapshots_are_kept(model_snapshot, posts):
    restore({}, model_snapshot)
    run_mumd("snapshot", "save")
    for start in range(4):
        mumd.replay(posts[start : start + 1], snapshots_kept=2)
    assert [entry["posts"] for entry in json.loads(run_mumd("snapshot", "list", "--json").stdout)] == [
        0,
        3,
        4,
    ]
    assert "is sound" in run_mumd("snapshot", "verify", "latest").stdout


def test_a_snapshot_that_cannot_be_written_does_not_stop_the_work(model_snapshot, posts):
    restore({}, model_snapshot)
    Path("a-file").touch()
    assert mumd.replay(posts[:10], snapshots="a-file/folder").posts.scored == 10
