"""Takes forgotten users out of the copies of the state: full backups, and the embedded server's log."""

import os
import time
from pathlib import Path

from mumd.errors import MumdError
from mumd.state.redis.client import Store, as_dict, server_info
from mumd.state.redis.embedded import DAMAGED_FOLDER
from mumd.state.redis.keys import FORMAT
from mumd.state.snapshots.archive import open_archive, remove_abandoned
from mumd.state.snapshots.backup import write_backup
from mumd.state.snapshots.full_restore import cleaned_copy, lacks_tombstones
from mumd.state.snapshots.keys import BACKUPS
from mumd.state.snapshots.model_snapshots import SUFFIX, manifest_of


def erase_from_copies(store: Store, folder: Path) -> list[str]:
    """Returns a sentence for each copy that it cannot reach. It needs `staging.exclusive`.

    Backups that mumd wrote to its own folder are rewritten. One that a user placed elsewhere is only named.
    """
    noted = {
        Path(os.fsdecode(path)): own
        for path, own in as_dict(store.one("HGETALL", store.keys[BACKUPS])).items()
    }
    folders = {folder.resolve(), *(path.parent for path, own in noted.items() if own == b"1")}
    own = {path for each in folders for path in each.glob(f"*{SUFFIX}")}
    own |= {path for path in noted if path.parent in folders and path.exists()}
    for each in folders | {path.parent for path in noted}:
        remove_abandoned(each)
    unreached = [sentence for path in sorted(own) if (sentence := _rewrite(store, path))]
    for path in sorted(path for path in noted if path.parent not in folders):
        fate = (
            "Delete it, or write it again."
            if path.exists()
            else "It is not there now; if it was moved, delete it."
        )
        unreached.append(f"The full backup {path} is outside mumd's folder, and was not changed. {fate}")
    if not store.server:
        return [
            *unreached,
            f"The files of {store.name} keep old values: run BGREWRITEAOF and BGSAVE on each node.",
        ]
    rewrite_log(store)
    damaged = store.folder.glob(f"{DAMAGED_FOLDER}*")
    return [*unreached, *(f"The damaged log in {path} was not changed: delete it." for path in damaged)]


def _rewrite(store: Store, path: Path) -> str | None:
    try:
        with open_archive(path) as archive:
            old = archive.manifest
            if old.kind != "full" or old.namespace != store.namespace or not lacks_tombstones(archive, store):
                return None
            with cleaned_copy(archive, store) as copy:
                counts = manifest_of(copy, "full").model_dump(include={"posts", "users"})
                write_backup(
                    copy, path.resolve(), old.model_copy(update=counts | {"format": FORMAT, "checksums": {}})
                )
    except (MumdError, OSError) as error:
        return f"{path} could not be rewritten, and may hold the user: {error}"
    return None


def rewrite_log(store: Store) -> None:
    """The append-only file keeps every value ever written, until it is rewritten."""
    _wait_for_rewrite(store)  # one already running began before the erasure
    store.one("BGREWRITEAOF")
    if _wait_for_rewrite(store)["aof_last_bgrewrite_status"] != "ok":
        raise MumdError(
            f"The log of {store.name} could not be rewritten: free some disk space, and try again."
        )


def _wait_for_rewrite(store: Store) -> dict[str, str]:
    while "1" in map((info := server_info(store)).get, ("aof_rewrite_in_progress", "aof_rewrite_scheduled")):
        time.sleep(0.05)
    return info
