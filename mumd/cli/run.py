"""mumd run"""

from mumd.cli.app import app, with_settings
from mumd.cli.working import working
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import KafkaSettings
from mumd.settings.loop import LoopSettings, SnapshotSettings
from mumd.settings.model import ModelSettings
from mumd.settings.monitoring import MonitoringSettings
from mumd.settings.state import StateSettings


@app.command()
@with_settings
def run(
    kafka: KafkaSettings,
    state: StateSettings,
    loop: LoopSettings,
    model: ModelSettings,
    inputs: InputSettings,
    snapshots: SnapshotSettings,
    monitor: MonitoringSettings,
) -> None:
    """Follow a live stream until stopped. Start it again, anywhere, to add a worker."""
    from mumd.consumers.kafka.source import KafkaSource
    from mumd.daemon.job import Job
    from mumd.daemon.monitor import monitoring
    from mumd.daemon.service import work
    from mumd.state.store import Store

    kafka.require_topic()
    source = KafkaSource(kafka, inputs, loop.batch_size, state.namespace)
    with Store(state, create=True) as store:
        job = Job(source, store, model, loop, snapshots)
        with working(job), monitoring(job.vitals, monitor):
            work(job)
