"""The read functions give what the Python reader gives, on a single server and on a cluster."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import mumd
from mumd.errors import MumdError
from tests.helpers import open_store, restore

LAYOUT = (Path(__file__).parents[3] / "docs/layout.md").read_text()
WORKER_ACL, READER_ACL = re.findall(r"`(%?R?~mumd:\*[^`]*)`", LAYOUT)
NODE_PACKAGES = ["redis@5.12.5", "crc-32@1.2.2"]


def replay(place, snapshot, posts):
    restore(place, snapshot)
    mumd.replay(posts, frozen=True, snapshot_every=0, **place)


def expected(place, users, top):
    with mumd.Profiles(**place) as profiles:
        epoch = profiles.status().epoch
        return [one and comparable(one, epoch, top) for one in profiles.get_many(users)]


def comparable(profile, epoch, top):
    topics = [
        {"id": t.id, "label": t.label, "share": pytest.approx(t.share), "recent": pytest.approx(t.recent)}
        for t in profile.topics[:top]
    ]
    facts = {name: getattr(profile, name) for name in ("user", "handle", "posts", "group")}
    return facts | {"latest": pytest.approx(profile.latest.timestamp()), "epoch": epoch, "topics": topics}


def trimmed(reply):
    names = ("id", "label", "share", "recent")
    return reply and reply | {"topics": [{name: topic[name] for name in names} for topic in reply["topics"]]}


def call(store, *arguments, namespace=None):
    replies = store.one("FCALL_RO", "mumd_v2_profiles", 1, f"{namespace or store.namespace}:meta", *arguments)
    return [trimmed(reply and json.loads(reply)) for reply in replies]


@pytest.mark.parametrize("shards", [1, 3])
def test_many_users_come_in_one_call_with_their_top_topics(own_redis, model_snapshot, posts, shards):
    place = {"redis": own_redis()}
    replay(place | {"shards": shards}, model_snapshot, posts)
    users = ["nobody", "@STARGAZER_1", *posts["user"].unique().sort()[:98]]
    with open_store(place) as store:
        found = call(store, 3, *users)
        whole = json.loads(store.one("FCALL_RO", "mumd_v1_profile", 0, "mumd", users[1]))
    assert found == expected(place, users, 3)
    assert found[0] is None and len({one["group"] for one in found[1:]}) > 1
    assert sum(topic["share"] for topic in whole["topics"]) == pytest.approx(100)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("mumd_v1_profile", 0, "typo", "wonk_1"), "no mumd namespace"),
        (("mumd_v2_profiles", 1, "typo:meta", 3, "wonk_1"), "no mumd namespace"),
        (("mumd_v2_profiles", 1, "mumd:meta", "wonk_1"), "the number of topics"),
        (("mumd_v2_profiles", 1, "mumd:meta", 3, *range(101)), "at most 100 users"),
    ],
)
def test_a_wrong_call_is_an_error_and_not_an_unknown_user(replayed_state, arguments, cause):
    with open_store({"state": replayed_state}) as store, pytest.raises(MumdError, match=cause):
        store.one("FCALL_RO", *arguments)


def test_the_documented_acls_are_enough_and_cannot_remove_functions(own_redis, model_snapshot, posts):
    url = own_redis()
    with open_store({"redis": url}) as admin:
        for name, rules in (("worker", WORKER_ACL), ("reader", READER_ACL)):
            admin.one("ACL", "SETUSER", name, "on", ">secret", *rules.split())
    worker, reader = ({"redis": url.replace("//", f"//{name}:secret@")} for name in ("worker", "reader"))
    replay(worker, model_snapshot, posts[:500])
    with open_store(worker) as store:
        for command in (("FUNCTION", "FLUSH"), ("FUNCTION", "DELETE", "mumd_v1"), ("FLUSHALL",)):
            with pytest.raises(MumdError, match="permission"):
                store.one(*command)
    with open_store(reader) as store:
        assert call(store, 2, "wonk_1") == expected(worker, ["wonk_1"], 2) != [None]


def test_a_server_without_function_config_or_wait_lacks_only_the_functions(
    own_redis, model_snapshot, posts, capsys
):
    removed = [word for name in ("FUNCTION", "CONFIG", "WAIT") for word in ("--rename-command", name, "")]
    place = {"redis": own_redis(*removed)}
    replay(place, model_snapshot, posts[:500])
    assert expected(place, ["wonk_1"], 1) != [None]
    assert "read_functions_missing" in capsys.readouterr().err


@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed.")
def test_the_documented_recipe_reads_a_cluster_from_node(cluster, cluster_place, model_snapshot, posts):
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "mumd-tests", NODE_PACKAGES[0])
    if not (cache / "node_modules").exists():
        subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", cache, *NODE_PACKAGES], check=True)
    Path("node_modules").symlink_to(cache / "node_modules")
    Path("recipe.mjs").write_text(re.search(r"```js\n(.*?)```", LAYOUT, re.DOTALL)[1])
    posts = posts.with_columns(user=posts["user"].replace("wonk_1", "wönk"))
    replay(cluster_place, model_snapshot, posts)
    users = ["nobody", *posts["user"].unique()]
    with open_store(cluster_place) as store:
        cluster.move_slot(store.shards[1].slot)
    command = ["node", "recipe.mjs", cluster.url, cluster_place["namespace"], *users]
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert list(map(trimmed, found)) == expected(cluster_place, users, 3)
