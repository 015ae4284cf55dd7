"""Keeps a connection to a live service open on a thread of its own, and hands over what arrives."""

import contextlib
import itertools
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable, Generator
from typing import NamedTuple, Protocol

import structlog

GATHER_S = 0.4  # a live source must report at least twice a second
_QUEUED_MESSAGES = 50_000  # minutes of a busy stream, for while Redis or Kafka is away
_STEADY_S = 10  # a connection that lasts this long was established; a shorter one, a failed try

# The seconds to wait after so many failures in a row of one kind.
Backoff = Callable[[int], float]


class StreamMessage(NamedTuple):
    value: bytes
    cursor: str | None  # from which to resume after it


class Disconnected(Exception):
    """The connection failed or ended. Connect again after the backoff."""

    def __init__(self, cause: str, backoff: Backoff) -> None:
        super().__init__(cause)
        self.backoff = backoff


class Feed(Protocol):
    name: str
    format: str  # the name of its messages' format

    def listen(self, cursor: str | None) -> Generator[StreamMessage | None, None, None]:
        """One connection's messages, with None now and then while idle. Ends by raising."""


class Subscription:
    def __init__(self, feed: Feed, cursor: str | None) -> None:
        self._feed = feed
        self._queue: queue.Queue[StreamMessage] = queue.Queue(_QUEUED_MESSAGES)
        self._stopped = threading.Event()
        self._failure: Exception | None = None
        self.cursor = cursor  # of the last message handed over
        threading.Thread(target=self._follow, args=[cursor], name=feed.name, daemon=True).start()

    @property
    def waiting(self) -> int:
        return self._queue.qsize()

    def take(self, most: int) -> list[bytes]:
        """The messages that arrive within GATHER_S. A fatal fault is raised after the last message."""
        if self._failure and self._queue.empty():
            raise self._failure
        deadline = time.monotonic() + GATHER_S
        messages: list[bytes] = []
        with contextlib.suppress(queue.Empty):
            while len(messages) < most:
                value, cursor = self._queue.get(timeout=max(deadline - time.monotonic(), 0))
                messages.append(value)
                self.cursor = cursor or self.cursor
        return messages

    def stop(self) -> None:
        self._stopped.set()

    def _follow(self, cursor: str | None) -> None:
        failures: Counter[Backoff] = Counter()
        while not self._stopped.is_set():
            started, received = time.monotonic(), False
            try:
                with contextlib.closing(self._feed.listen(cursor)) as stream:
                    for message in itertools.takewhile(lambda _: not self._stopped.is_set(), stream):
                        received = True
                        if message:
                            self._put(message)
                            cursor = message.cursor or cursor
            except Disconnected as drop:
                if received and time.monotonic() - started > _STEADY_S:
                    failures.clear()
                    delay = 0.0
                else:
                    failures[drop.backoff] += 1
                    delay = drop.backoff(failures[drop.backoff])
                structlog.get_logger().warning(
                    "stream_dropped", service=self._feed.name, cause=str(drop), retry_in_s=delay
                )
                self._stopped.wait(delay)
            except Exception as error:
                self._failure = error
                return

    def _put(self, message: StreamMessage) -> None:
        while not self._stopped.is_set():
            with contextlib.suppress(queue.Full):
                return self._queue.put(message, timeout=1)
        return None


def doubling(first: float, longest: float) -> Backoff:
    return lambda failures: min(first * 2.0 ** min(failures - 1, 20), longest)
