"""Forgets users, and lets idle ones expire."""

import re
import time
from collections.abc import Sequence

import msgspec
import numpy as np

from mumd.errors import MumdError
from mumd.model.views import Group
from mumd.state.checkpoint import buffers, dead_letters
from mumd.state.models.views import read_examples
from mumd.state.profiles import lookup
from mumd.state.profiles.codec import Sums
from mumd.state.profiles.tombstones import bury, remove_profiles
from mumd.state.redis.client import Store
from mumd.state.redis.keys import DAY
from mumd.state.redis.meta import Meta
from mumd.state.redis.namespace import server_info
from mumd.state.redis.transaction import transaction

_EXPIRY_STEP = 5000  # profiles looked at in one transaction


def forget(store: Store, names: Sequence[str]) -> dict[str, bool]:
    """Returns each user's id, and whether anything was held of them. Unknown names are barred as ids."""
    if not Meta.read(store):
        raise MumdError(f"There is no namespace {store.keys.namespace} in {store.name}.")
    known, found, _ = lookup.find(store, names)
    users = dict.fromkeys(found, True)
    if strangers := [name for row, name in enumerate(names) if row not in known]:
        users |= _without_profiles(store, strangers)
    with transaction(store) as change:
        bury(change, [user.encode(errors="replace") for user in users])
    sweep(store)
    if store.server:
        rewrite_log(store)
    return users


def _without_profiles(store: Store, names: list[str]) -> dict[str, bool]:
    """Someone whose posts are waiting, or were skipped, is known only from the held posts."""
    authors = {
        (handle or user).lower(): user
        for key in (store.keys.sample, store.keys.waiting)
        for user, handle in buffers.read_all(store, key)[["user", "handle"]].iter_rows()
    }
    ids = set(authors.values())
    bare = (name if name in ids else name.removeprefix("@") for name in names)
    users = [name if name in ids else authors.get(name.lower(), name) for name in bare]
    return {user: user in ids for user in users}


def sweep(store: Store) -> None:
    """Clear whatever else is held of the users who were buried since the last sweep."""
    marks: list[bytes] = store.one("SMEMBERS", store.keys.unswept)
    if not marks:
        return
    users = {mark[1:].decode() for mark in marks if mark.startswith(b"u")}
    for key in (store.keys.waiting, store.keys.sample):
        buffers.drop_authors(store, key, users)
    examples = [post for post, (_, user) in read_examples(store).items() if user in users]
    named = re.compile(
        rb"(?<!\w)(%b)(?!\w)" % b"|".join(re.escape(mark[1:]) for mark in marks), re.IGNORECASE
    )
    letters = {
        letter for letter in dead_letters.stored(store) if named.search(dead_letters.decode(letter).record)
    }
    for letter in letters:
        store.one("LREM", store.keys.rejects, 0, letter)
    with transaction(store) as change:
        change.write("DEL", change.keys.lessons)
        change.write_each("HDEL", change.keys.examples, examples)
        if stored := change.read("HGET", change.keys.views, "groups"):
            groups = msgspec.json.decode(stored, type=list[Group])
            for group in groups:
                group.members[:] = [member for member in group.members if member not in users]
            change.write_fields(change.keys.views, {"groups": msgspec.json.encode(groups)})
            change.add("catalogue")
        change.write_each("SREM", change.keys.unswept, marks)


def rewrite_log(store: Store) -> None:
    """The append-only file keeps every value ever written, until it is rewritten."""
    _wait_for_rewrite(store)  # one already running began before the erasure
    store.one("BGREWRITEAOF")
    if _wait_for_rewrite(store)["aof_last_bgrewrite_status"] != "ok":
        raise MumdError(f"{store.name} could not rewrite its log: free some disk space, and try again.")


def _wait_for_rewrite(store: Store) -> dict[str, str]:
    while (info := server_info(store))["aof_rewrite_in_progress"] != "0" or info[
        "aof_rewrite_scheduled"
    ] != "0":
        time.sleep(0.05)
    return info


def expire_idle(store: Store, days: float, cursor: bytes) -> bytes:
    """One step of a walk over all profiles. Returns where the next step starts."""
    with transaction(store) as change:
        cursor, page = change.read("HSCAN", change.keys.profiles, cursor, "COUNT", _EXPIRY_STEP)
        oldest = (change.meta.number("clock") or 0.0) - days * DAY
        idle = {page[2 * row] for row in np.flatnonzero(Sums.unpack(page[1::2]).latest < oldest).tolist()}
        remove_profiles(change, list(idle))
        change.add("notices:expired_user", len(idle))
    return bytes(cursor)
