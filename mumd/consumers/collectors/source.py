"""Lets the loop follow a live service directly."""

from collections.abc import Generator, Iterator, Sequence

from mumd.consumers.batch_size import BatchSize
from mumd.consumers.collectors.bluesky import Jetstream
from mumd.consumers.collectors.subscription import Feed, Subscription
from mumd.consumers.collectors.x import FilteredStream
from mumd.consumers.messages import read_messages
from mumd.consumers.replay_buffer import ReplayBuffer
from mumd.consumers.source import Batch, Positions
from mumd.records import OffsetUpdate
from mumd.settings.collect import BlueskySettings, FollowSettings, XSettings
from mumd.settings.inputs import InputSettings


class LiveSource:
    """The connection outlives a failed commit, and uncommitted batches are kept: X could not resend them."""

    live = True

    def __init__(self, feed: Feed, settings: InputSettings, batch_size: int) -> None:
        self._feed, self._settings, self._size = feed, settings, BatchSize(batch_size)
        self._key = f"{feed.name}:cursor"
        self._subscription: Subscription | None = None
        self._buffer: ReplayBuffer | None = None

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        if not self._buffer:
            stored = positions(self._key).get(self._key)
            self._buffer = ReplayBuffer(lambda _: self._read(stored))
        yield from self._buffer.batches(positions)

    def committed(self, offsets: Sequence[OffsetUpdate]) -> None:
        if self._buffer:
            self._buffer.committed(offsets)

    def close(self) -> None:
        if self._subscription:
            self._subscription.stop()

    def _read(self, position: str | None) -> Iterator[Batch]:
        """A position is a message count and the cursor, so it changes even if the cursor does not."""
        count, _, cursor = (position or "0").partition(" ")
        self._subscription = subscription = Subscription(self._feed, cursor or None)
        read = int(count)
        while True:
            messages = subscription.take(self._size.posts)
            batch = read_messages(
                messages, self._settings, self._feed.name, range(read, read + len(messages))
            )
            batch.lag = subscription.waiting
            self._size.follow(batch)
            if messages:
                read += len(messages)
                batch.offsets = [OffsetUpdate(self._key, position, f"{read} {subscription.cursor or ''}")]
                position = batch.offsets[0].after
            yield batch


def followed(
    follow: FollowSettings, bluesky: BlueskySettings, x: XSettings, settings: InputSettings, batch_size: int
) -> LiveSource:
    """The source that --bluesky or --x asks for."""
    feed = Jetstream(bluesky) if follow.bluesky else FilteredStream(x, settings.place)
    return LiveSource(feed, settings, batch_size)
