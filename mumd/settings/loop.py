"""How the loop runs."""

from pathlib import Path

from pydantic import Field

from mumd.settings.base import Settings


class LoopSettings(Settings):
    batch_size: int = Field(
        20_000,
        ge=1,
        le=100_000,
        description="The most posts in one commit. It also keeps to about 2,000 authors.",
    )
    half_life_days: float | None = Field(
        None, gt=0, description="How fast a recent profile forgets: 30 unless given. Fixed by the first run."
    )
    warm_up_minutes: float = Field(5, gt=0, description="End the warm-up of a slow stream after this long.")
    expire_days: float | None = Field(
        None, gt=0, description="Remove users whose latest post is this far behind the stream's clock."
    )
    history_days: float | None = Field(
        None,
        gt=0,
        description="Drop the history that is this far behind the stream's clock. Lifetime sums stay.",
    )
    assignments: Path | None = Field(
        None,
        description="Write each counted post's time, topics, theme and story to this CSV file.",
    )


class SnapshotSettings(Settings):
    snapshots: Path | None = Field(
        None, description="The folder of snapshots: snapshots/ in the state folder unless given."
    )
    snapshot_every: float = Field(
        3600,
        ge=0,
        description="Seconds between snapshots of the model, which is also saved on exit; 0 for none.",
    )
    snapshots_kept: int = Field(24, ge=1, description="How many automatic snapshots to keep.")


class ReplaySettings(Settings):
    speed: float | None = Field(
        None,
        gt=0,
        description="Replay by the posts' own clock, this many times faster. By default, flat out.",
    )
