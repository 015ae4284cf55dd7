"""Lets the loop follow a live service directly."""

from collections.abc import Generator, Iterator, Sequence

import structlog

from mumd.consumers.batch_size import BatchSize
from mumd.consumers.collectors.subscription import Feed, Subscription
from mumd.consumers.messages import MessageReader
from mumd.consumers.replay_buffer import PositionNotKept, ReplayBuffer
from mumd.consumers.source import Positions
from mumd.records import Batch, OffsetUpdate
from mumd.settings.inputs import InputSettings


class LiveSource:
    """The connection outlives a failed commit, and the latest batches are kept: X could not resend them.

    A position is a message count and the cursor, so it changes even if the cursor does not.
    """

    live = True

    def __init__(self, feed: Feed, settings: InputSettings, batch_size: int) -> None:
        self._feed, self._reader, self._size = feed, MessageReader(settings), BatchSize(batch_size)
        self._key = f"{feed.name}:cursor"
        self._subscription: Subscription | None = None
        self._buffer: ReplayBuffer | None = None
        self._committed = 0

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        stored = positions(self._key).get(self._key)
        if self._buffer:
            try:
                return (yield from self._buffer.batches(positions))
            except PositionNotKept:
                if _count(stored) >= self._committed:
                    raise
            structlog.get_logger().warning(
                "stream_rewound", service=self._feed.name, cause="Redis lost writes"
            )
            self.close()
        self._buffer, self._committed = ReplayBuffer(lambda _: self._read(stored)), _count(stored)
        yield from self._buffer.batches(positions)

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:
        self._committed = next((_count(at.after) for at in offsets if at.key == self._key), self._committed)

    def close(self) -> None:
        if self._subscription:
            self._subscription.stop()

    def _read(self, position: str | None) -> Iterator[Batch]:
        read = _count(position)
        self._subscription = subscription = Subscription(
            self._feed, (position or "").partition(" ")[2] or None
        )
        while True:
            messages = subscription.take(self._size.posts)
            batch = self._reader.read(messages, self._feed.name, range(read, read + len(messages)))
            batch.lag = subscription.waiting
            self._size.follow(batch)
            if messages:
                read += len(messages)
                batch.offsets = [OffsetUpdate(self._key, position, f"{read} {subscription.cursor or ''}")]
                position = batch.offsets[0].after
            yield batch


def _count(position: str | None) -> int:
    return int((position or "0").partition(" ")[0])
