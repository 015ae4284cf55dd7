"""Adds a batch's responsibilities to its authors' stored profiles, and keeps their indexes."""

import numpy as np
import polars as pl
from scipy import sparse

from mumd.arrays import Floats, Ints, Keys
from mumd.model.hashing import distinct
from mumd.state.profiles.codec import Sums, pad, unpad
from mumd.state.redis.client import in_turn
from mumd.state.redis.transaction import Transaction

REGULAR_POSTS = 5  # with fewer, a profile says too little to shape the groups
REGULARS = 20_000


def credit(change: Transaction, posts: pl.DataFrame, chosen: Ints, topics: Ints, weights: Floats) -> None:
    """Credits the `chosen` rows. `topics` and `weights` are posts × few."""
    authors, times = posts["author"].to_numpy()[chosen], posts["time"].to_numpy()[chosen]
    topics, weights = topics.take(chosen, 0), weights.take(chosen, 0)
    firsts, rows = distinct(authors)
    users: list[bytes] = posts["user"].gather(chosen[firsts]).cast(pl.Binary).to_list()
    before = Sums.unpack(change.read_fields(change.keys.profiles, users))
    handles = posts["handle"]
    is_nameless = handles.null_count() == len(handles)
    tails = before.tails if is_nameless else _latest_tails(before, handles.gather(chosen), rows, times)
    after = add_posts(before, tails, rows, times, topics, weights, float(change.meta.fields["half_life"]))
    change.write_each("HSET", change.keys.profiles, in_turn(users, after.pack()))
    _index_names(change, users, before, after)
    _index_regulars(change, users, authors[firsts], before, after)
    _add_volumes(change, topics, weights)


def add_posts(
    before: Sums,
    tails: list[bytes],
    rows: Ints,
    times: Floats,
    topics: Ints,
    weights: Floats,
    half_life: float,
) -> Sums:
    """`rows` gives each post's user. Recent sums decay against the user's latest post, in any order."""
    latest = before.latest.copy()
    np.fmax.at(latest, rows, times)
    faded, fresh = (
        np.nan_to_num(np.exp2(age / half_life)) for age in (before.latest - latest, times - latest[rows])
    )
    held = np.flatnonzero(weights > 0)
    post, weight, old_rows = held // weights.shape[1], weights.ravel()[held], before.rows
    # One complex matrix adds both sums at once, and keeps an entry whose recent sum is zero.
    values = np.empty(len(old_rows) + len(held), np.complex128)
    values.real = np.concatenate([before.lifetime, weight])
    values.imag = np.concatenate([before.recent * faded[old_rows], weight * fresh[post]])
    columns = np.concatenate([before.topics, topics.ravel()[held]])
    shape = (len(latest), int(columns.max()) + 1)
    total = sparse.coo_array((values, (np.concatenate([old_rows, rows[post]]), columns)), shape).tocsr()
    posts = before.posts + np.bincount(rows, minlength=len(latest))
    return Sums(posts, latest, tails, np.diff(total.indptr), total.indices, total.data.real, total.data.imag)


def _latest_tails(before: Sums, handles: pl.Series, rows: Ints, times: Floats) -> list[bytes]:
    """A user keeps the handle of their latest post, whichever order the posts came in."""
    named = np.flatnonzero(handles.is_not_null().to_numpy())
    named = named[np.argsort(np.nan_to_num(times[named]), kind="stable")]
    chosen = np.full(len(before.posts), -1)
    chosen[rows[named]] = named
    nameless = np.array([not tail for tail in before.tails])
    users = np.flatnonzero((chosen >= 0) & (nameless | ~(times[chosen] < before.latest)))
    tails = list(before.tails)
    for user, handle in zip(
        users.tolist(), handles.gather(chosen[users]).cast(pl.Binary).to_list(), strict=True
    ):
        tails[user] = pad(handle)
    return tails


def index_name(user: bytes, tail: bytes) -> bytes:
    return (unpad(tail) or user).lower()


def _index_names(change: Transaction, users: list[bytes], before: Sums, after: Sums) -> None:
    changed = before.posts == 0
    if after.tails is not before.tails:
        renamed = np.array(list(map(bytes.__ne__, before.tails, after.tails))) & ~changed
        unindex_names(change, {users[row]: before.tails[row] for row in np.flatnonzero(renamed).tolist()})
        changed |= renamed
    names = (
        (index_name(users[row], after.tails[row]), users[row]) for row in np.flatnonzero(changed).tolist()
    )
    # A lower-case id is found without the index.
    change.write_fields(change.keys.handles, {name: user for name, user in names if name != user})


def unindex_names(change: Transaction, tails: dict[bytes, bytes]) -> None:
    """Free these users' names, except those that someone else has taken since."""
    names = [index_name(user, tail) for user, tail in tails.items()]
    owners = change.read_fields(change.keys.handles, names)
    freed = [name for name, owner, user in zip(names, owners, tails, strict=True) if owner == user]
    change.write_each("HDEL", change.keys.handles, freed)


def _index_regulars(
    change: Transaction, users: list[bytes], authors: Keys, before: Sums, after: Sums
) -> None:
    """Keeping the lowest hashes gives a bounded sample that is fair, and the same on every run."""
    rows = np.flatnonzero((before.posts < REGULAR_POSTS) & (after.posts >= REGULAR_POSTS))
    if len(rows):
        ranks = (authors[rows] >> np.uint64(12)).tolist()
        change.write("ZADD", change.keys.regulars, *in_turn(ranks, [users[row] for row in rows.tolist()]))
        change.write("ZREMRANGEBYRANK", change.keys.regulars, REGULARS, -1)


def _add_volumes(change: Transaction, topics: Ints, weights: Floats) -> None:
    stored = np.frombuffer(change.meta.fields.get("volumes", b""), "<f8")
    volumes = np.bincount(np.maximum(topics.ravel(), 0), weights.ravel(), len(stored))
    volumes[: len(stored)] += stored
    change.set("volumes", volumes.astype("<f8").tobytes())
