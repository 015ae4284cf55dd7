"""Copies the keys of some shards into an empty store, which may have another number of them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from mumd.errors import Unavailable
from mumd.state.redis.client import STEP, Shard, Store, as_dict, in_turn
from mumd.state.redis.connection import Command
from mumd.state.redis.keys import META, Key, Placement, modules_named
from mumd.state.redis.meta import IDENTITY
from mumd.state.snapshots.backup import Page

Pages = Callable[[int, Key], Iterable[Page]]  # of one key on one of the old shards

_SUMMED = (b"read", b"scored", b"skipped:", b"notices:")
_GREATEST = (b"updated", b"history_from")


def copy_keys(pages: Pages, count: int, keys: Iterable[Key], target: Store) -> None:
    sent, is_resharding = Counter[Shard](), count != len(target.shards)
    for key in keys:
        placed = _resharded if is_resharding else _as_they_were
        for shard, page in placed([pages(number, key) for number in range(count)], key, target):
            counted = shard.ask(*_writes(shard.keys[key], key, page), ("INCR", shard.keys.prefix + "copied"))
            sent[shard] += 1
            if counted[-1] != sent[shard]:
                raise Unavailable(f"{target.name} lost writes during the restore, so nothing was changed.")
    for module in modules_named("resharding") if is_resharding else ():
        module.rebuild(target)


def _writes(name: str, key: Key, page: Page) -> list[Command]:
    if key.kind == "stream":
        return [("XADD", name, id, *fields) for id, fields in page]
    if key.kind == "zset":
        return [("ZADD", name, *in_turn(page[1::2], page[::2]))]
    return [({"hash": "HSET", "set": "SADD", "list": "RPUSH"}[key.kind], name, *page)]


def _as_they_were(old: list[Iterable[Page]], key: Key, target: Store) -> Iterator[tuple[Shard, Page]]:
    return ((shard, page) for shard, pages in zip(target.shards, old, strict=True) for page in pages)


def _resharded(old: list[Iterable[Page]], key: Key, target: Store) -> Iterator[tuple[Shard, Page]]:
    joined: Iterable[Page] = (page for pages in old for page in pages)
    if key is META:
        yield from _metas([as_dict([item for page in pages for item in page]) for pages in old], target)
    elif key.placement is Placement.BY_OWNER:
        for page in joined:
            yield from _by_owner(page, key, target)
    elif key.placement is not Placement.DERIVED:
        if key.kind == "hash" and key.placement is not Placement.HOME:
            joined = _merged(old, key)
        shards = target.shards if key.placement is Placement.EVERY else [target.home]
        yield from ((shard, page) for page in joined for shard in shards)


def _by_owner(page: Page, key: Key, target: Store) -> Iterator[tuple[Shard, Page]]:
    width = 2 if key.kind in ("hash", "zset") else 1
    numbers = target.shard_of(list(map(key.owner, page[::width], page[width - 1 :: width]))).repeat(width)
    items = np.array(page, object)
    return ((target.shards[number], items[numbers == number].tolist()) for number in np.unique(numbers))


def _merged(old: list[Iterable[Page]], key: Key) -> Iterator[Page]:
    values: defaultdict[bytes, list[bytes | None]] = defaultdict(lambda: [None] * len(old))
    for number, pages in enumerate(old):
        for page in pages:
            for field, value in as_dict(page).items():
                values[field][number] = value
    merged = ((field, key.merge(each)) for field, each in values.items())
    items = [item for pair in merged if pair[1] is not None for item in pair]
    return (items[at : at + 2 * STEP] for at in range(0, len(items), 2 * STEP))


def _metas(old: list[dict[bytes, bytes]], target: Store) -> Iterator[tuple[Shard, Page]]:
    """The home shard takes over the counts of all."""
    home = dict(old[0])
    for field in {field for fields in old for field in fields}:
        values = [fields[field] for fields in old if field in fields]
        if field.startswith(_SUMMED):
            home[field] = b"%d" % sum(map(int, values))
        elif field in _GREATEST:
            home[field] = max(values, key=float)
        elif field == b"volumes":
            volumes = np.zeros(max(map(len, values)) // 8, "<f8")
            for value in values:
                volumes[: len(value) // 8] += np.frombuffer(value, "<f8")
            home[field] = volumes.tobytes()
    shared = {
        field: value for field, value in home.items() if field.decode() in IDENTITY or field in _GREATEST
    }
    for shard in target.shards:
        fields = shared if shard.number else home
        yield shard, in_turn(list(fields), list(fields.values()))
