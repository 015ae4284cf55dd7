"""Full backups: every persistent key of every shard, as of one moment."""

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import msgspec

from mumd.errors import MumdError, Refused
from mumd.state.redis.client import STEP, Shard, Store
from mumd.state.redis.keys import MODEL, Key, Placement, declared_keys
from mumd.state.redis.meta import Meta
from mumd.state.redis.transaction import holding, transaction
from mumd.state.snapshots.archive import Archive, Manifest, write_archive
from mumd.state.snapshots.keys import BACKUPS
from mumd.state.snapshots.model_snapshots import manifest_of
from mumd.state.snapshots.staging import exclusive

_LIST_PAGE = 20  # an item may be a whole batch
_SCANS = {"hash": "HSCAN", "set": "SSCAN", "zset": "ZSCAN"}

Page = list[Any]


def save_full(store: Store, path: Path, is_in_own_folder: bool = False) -> None:
    """Workers' commits wait meanwhile; readers do not."""
    with exclusive(store), ExitStack() as locks:
        if not Meta.read(store):
            raise MumdError(f"There is no namespace {store.namespace} in {store.name}.")
        with transaction(store, when_full=True) as change:
            change.write("HSET", change.keys[BACKUPS], bytes(path.resolve()), int(is_in_own_folder))
        for shard in store.shards:
            locks.enter_context(holding(shard, shard.keys.lock))
        write_backup(store, path, manifest_of(store, "full"))


def write_backup(store: Store, path: Path, manifest: Manifest) -> None:
    def members() -> Iterator[tuple[str, bytes]]:
        before = [meta.count("sequence") for meta in Meta.read_all(store)]
        for shard in store.shards:
            for key in declared_keys().values():
                for number, page in enumerate(pages_of(shard, key)):
                    yield f"shards/{shard.number}/{key.name}/{number}", msgspec.msgpack.encode(page)
        if [meta.count("sequence") for meta in Meta.read_all(store)] != before:
            raise Refused("The state changed during the backup, so none was written: try again.")

    write_archive(path, manifest, members())


def pages_of(shard: Shard, key: Key) -> Iterator[Page]:
    name = shard.keys[key]
    if shard.number and key.placement is Placement.HOME:
        return
    if key.kind in _SCANS:
        yield from shard.scan(name, _SCANS[key.kind], 1 if key is MODEL else STEP)
    elif key.kind == "list":
        for start in range(0, shard.one("LLEN", name), _LIST_PAGE):
            yield shard.one("LRANGE", name, start, start + _LIST_PAGE - 1)
    else:
        after = b"-"
        while entries := shard.one("XRANGE", name, after, "+", "COUNT", STEP):
            yield entries
            after = b"(" + entries[-1][0]


def archived_pages(archive: Archive, shard: int, key: Key) -> Iterator[Page]:
    folder = "keys" if archive.manifest.format == 1 else f"shards/{shard}"
    return (msgspec.msgpack.decode(page) for _, page in archive.members(f"{folder}/{key.name}/"))
