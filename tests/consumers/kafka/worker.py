"""The whole loop on a thread, following a topic."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from mumd.consumers.kafka.source import KafkaSource
from mumd.daemon.job import Job
from mumd.daemon.service import work
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import KafkaSettings
from mumd.settings.model import ModelSettings
from mumd.sinks.output_topic import OutputTopic
from tests.helpers import open_store, status_of, wait_until


def lines_of(posts):
    return posts.write_ndjson().encode().splitlines()


@contextmanager
def worker(place, broker, topic, until_read=0, **settings):
    """Yields once the state has read so many records."""
    kafka = KafkaSettings(kafka=broker.address, topic=[topic], **settings)
    with open_store(place) as store, ThreadPoolExecutor(1) as thread:
        job = Job(KafkaSource(kafka, InputSettings(), 100, topic), store, ModelSettings(frozen=True))
        job.sinks += [OutputTopic(kafka, kafka.output_topic)] if kafka.output_topic else []
        running = thread.submit(work, job)
        try:
            wait_until(lambda: running.done() or status_of(place).posts.read >= until_read)
            yield job
        finally:
            job.stop.set()
            running.result()
            for sink in job.sinks:
                sink.close()
