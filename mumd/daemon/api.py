"""A replay, from Python or the command line."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec

from mumd.consumers.files.source import FileSource
from mumd.consumers.pacing import PACED_BATCH_SIZE
from mumd.consumers.source import Source
from mumd.daemon.job import Job
from mumd.daemon.service import work
from mumd.errors import MumdError
from mumd.logs import configure_logs
from mumd.query.reader import Profiles
from mumd.query.replies import Status
from mumd.settings.inputs import InputSettings
from mumd.settings.loop import LoopSettings, ReplaySettings, SnapshotSettings
from mumd.settings.model import ModelSettings
from mumd.settings.state import StateSettings
from mumd.state.redis.client import Store

_GROUPS = (InputSettings, LoopSettings, ModelSettings, ReplaySettings, SnapshotSettings, StateSettings)


class Replayed(Status, frozen=True):
    """The status after a replay, and how the replay itself went."""

    read_now: int
    steady_posts_per_s: float | None  # once there was a model; None if no post came after it
    stopped_early: bool
    waiting_because: str | None


def _batch_size(loop: LoopSettings, pace: ReplaySettings) -> int:
    return PACED_BATCH_SIZE if pace.speed and "batch_size" not in loop.model_fields_set else loop.batch_size


def file_source(
    paths: Sequence[Path], inputs: InputSettings, loop: LoopSettings, pace: ReplaySettings
) -> Source:
    if (out := loop.assignments) and any(out.resolve().is_relative_to(path.resolve()) for path in paths):
        raise MumdError(f"Bad setting --assignments: {out} is among the inputs; write somewhere else.")
    return FileSource(paths, inputs, _batch_size(loop, pace))


def run_replay(job: Job) -> Replayed:
    work(job)
    metrics, rate = job.metrics, None
    if metrics.read and metrics.read == metrics.skipped["no_words"]:
        raise MumdError(
            f"None of the {metrics.read:,} posts has a word in it: only links, punctuation or nothing."
        )
    if metrics.first_model and metrics.last_commit and metrics.read > metrics.first_model[1]:
        rate = round(
            (metrics.read - metrics.first_model[1]) / (metrics.last_commit - metrics.first_model[0]), 1
        )
    return Replayed(
        **msgspec.structs.asdict(Profiles.of(job.store).status()),
        read_now=metrics.read,
        steady_posts_per_s=rate,
        stopped_early=job.stop.is_set(),
        waiting_because=job.too_little_text,
    )


def replay(posts: str | PathLike[str] | Iterable[Mapping[str, Any]] | Any, **settings: Any) -> Replayed:
    """Replay a path, a list of paths, a polars or pandas frame, or an iterable of dicts.

    The settings are those of `mumd replay`, with underscores:

    >>> replay("posts.jsonl", state="my-state", batch_size=1000).users
    """
    for name in settings.keys() - {name for group in _GROUPS for name in group.model_fields}:
        raise MumdError(f"There is no setting named {name}.")
    configure_logs()
    inputs, loop, pace = (
        InputSettings.load(settings),
        LoopSettings.load(settings),
        ReplaySettings.load(settings),
    )
    model, snapshots = ModelSettings.load(settings), SnapshotSettings.load(settings)
    source = _source_of(posts, inputs, loop, pace)
    with Store(StateSettings.load(settings), create=True) as store:
        return run_replay(Job(source, store, model, loop, snapshots, pace.speed))


def _source_of(posts: Any, inputs: InputSettings, loop: LoopSettings, pace: ReplaySettings) -> Source:
    paths = posts if isinstance(posts, list | tuple) else [posts]
    if paths and all(isinstance(path, str | PathLike) for path in paths):
        return file_source([Path(path) for path in paths], inputs, loop, pace)
    from mumd.consumers.frames import FrameSource

    return FrameSource(posts, inputs, _batch_size(loop, pace))
