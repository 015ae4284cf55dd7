"""mumd run"""

from contextlib import ExitStack, closing

from mumd.cli.app import app, with_settings
from mumd.cli.progress import showing_progress
from mumd.cli.working import spare_the_cores, working
from mumd.errors import MumdError
from mumd.settings.collect import BlueskySettings, FollowSettings, XSettings
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import KafkaSettings
from mumd.settings.loop import LoopSettings, SnapshotSettings
from mumd.settings.model import ModelSettings
from mumd.settings.monitoring import MonitoringSettings
from mumd.settings.state import StateSettings
from mumd.settings.web import ServeSettings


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
    web: ServeSettings,
    follow: FollowSettings,
    bluesky: BlueskySettings,
    x: XSettings,
) -> None:
    """Follow a live stream until stopped. Start it again, anywhere, to add a worker."""
    spare_the_cores()
    from mumd.consumers.source import Source
    from mumd.daemon.job import Job
    from mumd.daemon.monitoring.server import monitoring
    from mumd.daemon.service import work
    from mumd.state.redis.client import Store

    direct = follow.bluesky or follow.x
    if direct == bool(kafka.topic or (kafka.kafka and not kafka.output_topic)):
        raise MumdError("Name one stream to follow: --kafka HOST:PORT --topic NAME, --bluesky or --x.")
    if follow.x and kafka.start_at not in (None, "newest"):
        raise MumdError("Bad setting --start-at: X's stream always starts at the newest post.")
    if direct:
        from mumd.consumers.collectors.bluesky import Jetstream
        from mumd.consumers.collectors.source import LiveSource
        from mumd.consumers.collectors.x import FilteredStream

        feed = Jetstream(bluesky, kafka.start_at) if follow.bluesky else FilteredStream(x, inputs.place)
        source: Source = LiveSource(feed, inputs, loop.batch_size)
    else:
        from mumd.consumers.kafka.source import KafkaSource

        source = KafkaSource(kafka, inputs, loop.batch_size, state.namespace)
    with Store(state, create=True) as store, ExitStack() as opened:
        job = Job(source, store, model, loop, snapshots)
        if kafka.output_topic:
            from mumd.sinks.output_topic import OutputTopic

            job.sinks.append(opened.enter_context(closing(OutputTopic(kafka, kafka.output_topic))))
        with working(job, web), monitoring(job.metrics, monitor), showing_progress(job.metrics):
            work(job)
