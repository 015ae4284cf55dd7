"""mumd snapshot list, save, restore and verify"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mumd.cli.app import AsJson, app, with_settings
from mumd.cli.output import complain, print_json, print_line, print_table
from mumd.errors import MumdError
from mumd.settings.loop import SnapshotSettings
from mumd.settings.state import StateSettings

if TYPE_CHECKING:
    from mumd.state.redis.client import Store

snapshot_app = typer.Typer(help="Save, check and restore the model, or everything.", no_args_is_help=True)
app.add_typer(snapshot_app, name="snapshot")

Which = Annotated[str, typer.Argument(metavar="FILE", help="A path, a name from `snapshot list`, or latest.")]


def _described(path: Path) -> dict[str, Any]:
    from mumd.state.snapshots.archive import open_archive

    facts = {"name": path.name, "path": str(path), "bytes": path.stat().st_size}
    try:
        with open_archive(path) as archive:
            return facts | archive.manifest.model_dump(exclude={"checksums"})
    except MumdError as error:
        return facts | {"kind": "unreadable", "error": str(error)}


def _stored(state: StateSettings, snapshots: SnapshotSettings) -> list[dict[str, Any]]:
    from mumd.state.snapshots.model_snapshots import SUFFIX, folder_of

    found = map(_described, folder_of(state.state, snapshots).glob(f"*{SUFFIX}"))
    ours = [entry for entry in found if entry.get("namespace", state.namespace) == state.namespace]
    return sorted(ours, key=lambda entry: str(entry.get("created", "")))


def _path_of(which: str, state: StateSettings, snapshots: SnapshotSettings) -> Path:
    from mumd.state.snapshots.model_snapshots import folder_of

    folder = folder_of(state.state, snapshots)
    if which != "latest":
        return Path(which) if Path(which).exists() or not (folder / which).exists() else folder / which
    if not (stored := _stored(state, snapshots)):
        raise MumdError(f"There is no snapshot of the namespace {state.namespace} in {folder}.")
    return Path(stored[-1]["path"])


def _opened(state: StateSettings, is_replaced: bool) -> "Store":
    from mumd.state.redis.client import Store
    from mumd.state.redis.embedded import DamagedLog, set_log_aside

    try:
        return Store(state, create=True)
    except DamagedLog:
        if not is_replaced:
            raise
    complain(f"The state's log is damaged, and has been moved to {set_log_aside(state.state)}.")
    return Store(state, create=True)


@snapshot_app.command("list")
@with_settings
def list_snapshots(state: StateSettings, snapshots: SnapshotSettings, as_json: AsJson = False) -> None:
    """The snapshots in the folder, oldest first."""
    stored = _stored(state, snapshots)
    if as_json:
        return print_json(stored)
    return print_table(
        ["name", "kind", "epoch", "posts", "MB"],
        ([e["name"], e["kind"], e.get("epoch"), e.get("posts"), e["bytes"] / 1e6] for e in stored),
    )


@snapshot_app.command()
@with_settings
def save(
    state: StateSettings,
    snapshots: SnapshotSettings,
    file: Annotated[Path | None, typer.Argument(help="By default, a new file in the folder.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Also profiles, positions and held posts.")] = False,
) -> None:
    """Write a snapshot, and print its path. Workers may be running."""
    from mumd.state.redis.client import Store
    from mumd.state.snapshots.backup import save_full
    from mumd.state.snapshots.model_snapshots import folder_of, new_path, save_model

    with Store(state) as store:
        path = file or new_path(store, snapshots, "full" if full else "model")
        if full:
            save_full(store, path, path.resolve().parent == folder_of(state.state, snapshots).resolve())
        else:
            save_model(store, path)
    print_line(str(path))


@snapshot_app.command()
@with_settings
def restore(
    which: Which,
    state: StateSettings,
    snapshots: SnapshotSettings,
    replace: Annotated[bool, typer.Option("--replace", help="Let a full backup overwrite profiles.")] = False,
) -> None:
    """Put a snapshot's model in place; a full backup also brings back its profiles and positions."""
    from mumd.logs import configure_logs
    from mumd.state.snapshots.archive import open_archive
    from mumd.state.snapshots.full_restore import restore_full
    from mumd.state.snapshots.restore import restore_model

    configure_logs()
    path = _path_of(which, state, snapshots)
    with open_archive(path) as archive:
        archive.verify()
        with _opened(state, replace and archive.manifest.kind == "full") as store:
            if archive.manifest.kind == "full":
                restore_full(store, archive, replace)
            else:
                restore_model(store, archive)
    print_line(f"Restored the {'full backup' if archive.manifest.kind == 'full' else 'model of'} {path}.")


@snapshot_app.command()
@with_settings
def verify(which: Which, state: StateSettings, snapshots: SnapshotSettings) -> None:
    """Check a snapshot's format and every checksum."""
    from mumd.state.snapshots.archive import open_archive

    path = _path_of(which, state, snapshots)
    with open_archive(path) as archive:
        archive.verify()
    manifest = archive.manifest
    print_line(
        f"{path} is sound: {manifest.kind}, format {manifest.format}, {manifest.posts:,} posts scored."
    )
