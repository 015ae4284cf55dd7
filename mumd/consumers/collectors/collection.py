"""Copies a live service's messages, as they came, into files or Kafka."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import structlog

from mumd.consumers.collectors.rotation import RotatingFiles
from mumd.consumers.collectors.subscription import Feed, Subscription, doubling
from mumd.consumers.messages import MessageReader
from mumd.errors import MumdError, Unavailable
from mumd.settings.collect import CollectSettings
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import BrokerSettings

Sink = Callable[[Sequence[bytes]], None]
_MESSAGES_A_WRITE = 5_000
_KAFKA_BACKOFF = doubling(1, 30)


def collect(
    feed: Feed,
    settings: CollectSettings,
    broker: BrokerSettings,
    inputs: InputSettings,
    stop: threading.Event,
) -> int:
    """Run until `stop` is set, and return the count written. The cursor follows what is safely stored."""
    if bool(settings.into) == bool(broker.kafka):
        raise MumdError("Say where posts go: either --into FOLDER, or --kafka HOST:PORT with --topic NAME.")
    cursor_file = settings.cursor_file or (settings.into or Path()) / f".mumd-{feed.name}-cursor"
    reader, written = MessageReader(inputs), 0
    with _sink(feed, settings, broker, stop) as write:
        subscription = Subscription(feed, (cursor_file.read_text() or None) if cursor_file.exists() else None)
        try:
            while written != settings.stop_after and not (stop.is_set() and not subscription.waiting):
                room = settings.stop_after - written if settings.stop_after else _MESSAGES_A_WRITE
                messages = subscription.take(min(room, _MESSAGES_A_WRITE))
                if kept := reader.unfiltered(messages):
                    write(kept)
                    written += len(kept)
                if messages and subscription.cursor:
                    _replace(cursor_file, subscription.cursor)
                if stop.is_set():
                    subscription.stop()
        finally:
            subscription.stop()
    return written


@contextlib.contextmanager
def _sink(
    feed: Feed, settings: CollectSettings, broker: BrokerSettings, stop: threading.Event
) -> Iterator[Sink]:
    if settings.into:
        files = RotatingFiles(
            settings.into, feed.name, settings.rotate_minutes * 60, settings.rotate_mb * 1e6
        )
        with contextlib.closing(files):
            yield files.write
        return
    from mumd.consumers.kafka.encoding import key_of_message
    from mumd.consumers.kafka.publisher import Message, Publisher

    def send(messages: Sequence[bytes]) -> None:
        keyed = [Message(value, key_of_message(value, feed.format)) for value in messages]
        for failures in itertools.count(1):
            try:
                if refused := publisher.send(keyed):
                    structlog.get_logger().warning("too_large_for_kafka", messages=refused)
                return
            except Unavailable as error:
                structlog.get_logger().warning("kafka_away", cause=str(error))
                if stop.wait(_KAFKA_BACKOFF(failures)):
                    raise

    with Publisher(broker) as publisher:
        yield send


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(path.name + ".new")
    draft.write_text(text)
    draft.replace(path)
