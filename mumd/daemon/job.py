"""Everything that one run of the loop is given."""

import threading
from dataclasses import dataclass, field

from mumd.consumers.source import Source
from mumd.daemon.monitoring.metrics import Metrics
from mumd.model.embedding.word_vectors import WordVectors
from mumd.settings.loop import LoopSettings, SnapshotSettings
from mumd.settings.model import ModelSettings
from mumd.state.checkpoint.outbox import Sink
from mumd.state.checkpoint.recovery import KnownTombstones
from mumd.state.redis.client import Store


@dataclass
class Job:
    source: Source
    store: Store
    model: ModelSettings = field(default_factory=ModelSettings)
    loop: LoopSettings = field(default_factory=LoopSettings)
    snapshots: SnapshotSettings = field(default_factory=SnapshotSettings)
    speed: float | None = None
    metrics: Metrics = field(default_factory=Metrics)
    stop: threading.Event = field(default_factory=threading.Event)
    vectors: WordVectors | None = None  # read from model.vectors when the run starts
    sinks: list[Sink] = field(default_factory=list)  # besides --assignments
    tombstones: KnownTombstones = field(default_factory=KnownTombstones)  # they outlive a reload
    too_little_text: str | None = None  # why posts are still waiting, if they are
