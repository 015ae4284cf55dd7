"""Puts a full backup in the place of the state, whatever the shards and servers of either."""

import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from mumd.errors import MumdError
from mumd.settings.state import StateSettings
from mumd.state.models.storage import publish, read_model
from mumd.state.profiles.keys import TOMBSTONES
from mumd.state.redis.client import Store, as_dict
from mumd.state.redis.keys import FORMAT, FORMAT_1_TYPES, TOPICS, Key, declared_keys
from mumd.state.redis.meta import Meta
from mumd.state.redis.namespace import prepare, prepare_servers
from mumd.state.redis.transaction import Transaction, transact, transaction
from mumd.state.snapshots.archive import Archive
from mumd.state.snapshots.backup import archived_pages, pages_of
from mumd.state.snapshots.copying import Pages, copy_keys
from mumd.state.snapshots.keys import BACKUPS
from mumd.state.snapshots.migration import bring_up_to_date
from mumd.state.snapshots.reapply import reapply
from mumd.state.snapshots.restore import reconciled, shares_topics
from mumd.state.snapshots.staging import commit, exclusive, staged


def restore_full(store: Store, archive: Archive, replace: bool) -> None:
    """The state keeps its number of shards, unless --shards is given."""
    prepare_servers(store)
    present = [shard.keys.prefix for shard in store.shards]
    with exclusive(store), ExitStack() as stack:
        if (read := sum(meta.count("read") for meta in Meta.read_all(store))) and not replace:
            raise MumdError(f"{store.name} has already read {read:,} posts: add --replace to drop them.")
        pages: Pages = partial(archived_pages, archive)
        if archive.manifest.format < FORMAT or lacks_tombstones(archive, store):
            copy = stack.enter_context(cleaned_copy(archive, store))
            pages = lambda number, key: pages_of(copy.shards[number], key)  # noqa: E731
        prefixes = store.new_prefixes(store.wanted_shards) if store.wanted_shards else present
        with staged(store, prefixes) as (staging, plan):
            copy_keys(pages, archive.manifest.shards, declared_keys().values(), staging)
            if Meta.read(store):
                reapply(staging, store)
            _carry_over(staging, store, archive)
            commit(store, plan)
    prepare(store)


def lacks_tombstones(archive: Archive, store: Store) -> bool:
    """Whether someone has been forgotten since the backup was written."""
    held = {mark for page in archived_pages(archive, 0, TOMBSTONES) for mark in page}
    return not all(held.issuperset(page) for shard in store.shards for page in pages_of(shard, TOMBSTONES))


@contextmanager
def cleaned_copy(archive: Archive, live: Store) -> Iterator[Store]:
    """The backup in the present format and without forgotten users, on a server that writes no file."""
    with tempfile.TemporaryDirectory() as folder:
        settings = StateSettings(state=Path(folder), namespace=live.namespace)
        with Store(settings, create=True, persistent=False) as server:
            keys = declared_keys().values()
            if archive.manifest.format == 1:
                keys = {name: Key(name, kind) for name, kind in FORMAT_1_TYPES.items()}.values()
            copy = server.under(server.new_prefixes(archive.manifest.shards))
            copy_keys(partial(archived_pages, archive), archive.manifest.shards, keys, copy)
            bring_up_to_date(server)
            if Meta.read(live):
                reapply(copy, live)
            yield copy


def _carry_over(staging: Store, store: Store, archive: Archive) -> None:
    """Going back to one's own backup must not free the topic ids that were given out since."""
    restored, present = read_model(staging), read_model(store)
    before, manifest = present.meta, archive.manifest
    is_own = restored.epoch and present.epoch and shares_topics(before, manifest, restored.register)
    names, backups = store.ask(("HGETALL", store.keys.names), ("HGETALL", store.keys[BACKUPS]))
    with transaction(staging) as change:
        change.set(f"origin:{manifest.uuid}", len(restored.register))
        # Backups of the state that this one came from are only ever named: they may be another deployment's.
        theirs = change.read("HKEYS", change.keys[BACKUPS])
        change.write_fields(change.keys[BACKUPS], dict.fromkeys(theirs, b"0") | as_dict(backups))
        if is_own:
            change.set(f"origin:{before.text('uuid')}", len(present.register))
            change.set("epoch", max(restored.epoch, present.epoch))
            change.write_each("HSET", change.keys.names, names)
            entries, now = [*restored.register, *present.register], restored.meta.number("clock")
            publish(change, reconciled(restored.parts, entries, [], before.count("next_story"), now))
    identity, register = str(uuid.uuid4()), staging.one("HGETALL", staging.keys[TOPICS])

    def renew(changes: list[Transaction]) -> None:
        for change in changes:
            change.set("uuid", identity)  # running workers must reload
            change.write_each("HSET", change.keys[TOPICS], register)

    transact(staging, renew)
