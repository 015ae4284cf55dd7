"""Everything that one run of the loop is given."""

import threading
from dataclasses import dataclass, field

from mumd.consumers.source import Source
from mumd.daemon.vitals import Vitals
from mumd.model.word2vec import WordVectors
from mumd.settings.loop import LoopSettings, SnapshotSettings
from mumd.settings.model import ModelSettings
from mumd.state.store import Store


@dataclass
class Job:
    source: Source
    store: Store
    model: ModelSettings = field(default_factory=ModelSettings)
    loop: LoopSettings = field(default_factory=LoopSettings)
    snapshots: SnapshotSettings = field(default_factory=SnapshotSettings)
    speed: float | None = None
    vitals: Vitals = field(default_factory=Vitals)
    stop: threading.Event = field(default_factory=threading.Event)
    vectors: WordVectors | None = None  # read from model.vectors when the run starts
    too_little_text: str | None = None  # why posts are still waiting, if they are
