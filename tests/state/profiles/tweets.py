"""Records in the shape of Twitter's API v1.1, and a quick replay."""

from datetime import UTC, datetime, timedelta

import mumd
from tests.helpers import open_store

ROCKET, GOAL = "rocket orbit telescope launch", "goal penalty keeper derby"


def tweet(id, user="424242", handle="Vanishing", text=f"{ROCKET} xyzzy secret", day=0, **more):
    posted = datetime(2025, 3, 1, tzinfo=UTC) + timedelta(days=day, seconds=id % 1000 + 1)
    author = {"id_str": user, "screen_name": handle}
    return {
        "id_str": str(id),
        "user": author,
        "text": f"{text} {id}",
        "created_at": posted.isoformat(),
    } | more


def deletion(id, user="424242"):
    return {"delete": {"status": {"id_str": str(id), "user_id_str": user}}}


def account(kind, user="424242", **more):
    return {kind: {"id_str": user, "id": int(user)} | more}


def replay(place, posts, **settings):
    """The counts of posts afterwards."""
    return mumd.replay(posts, **{"frozen": True, "snapshot_every": 0} | settings, **place).posts


def in_redis(place):
    """Every byte of the namespace's hashes, sets and lists."""
    reads = {"hash": ("HGETALL",), "set": ("SMEMBERS",), "zset": ("ZRANGE", 0, -1), "list": ("LRANGE", 0, -1)}
    with open_store(place) as store:
        keys = store.one("KEYS", f"{store.namespace}:*")
        asks = (
            (key, reads.get(store.one("TYPE", key).decode())) for key in keys if not key.endswith(b":model")
        )
        return b" ".join(item for key, ask in asks if ask for item in store.one(ask[0], key, *ask[1:]))
