"""Lets the loop follow a live service directly."""

from collections.abc import Generator, Iterator, Sequence

from mumd.consumers.collectors.bluesky import Jetstream
from mumd.consumers.collectors.follower import Feed, Follower
from mumd.consumers.collectors.x import FilteredStream
from mumd.consumers.messages import read_messages
from mumd.consumers.retained import Retained
from mumd.consumers.sizing import BatchSize
from mumd.consumers.source import Batch, Positions
from mumd.records import Move
from mumd.settings.collect import BlueskySettings, FollowSettings, XSettings
from mumd.settings.inputs import InputSettings


class LiveSource:
    """The connection outlives a failed commit, and uncommitted batches are kept: X could not resend them."""

    live = True

    def __init__(self, feed: Feed, settings: InputSettings, batch_size: int) -> None:
        self._feed, self._settings, self._size = feed, settings, BatchSize(batch_size)
        self._key = f"{feed.name}:cursor"
        self._follower: Follower | None = None
        self._retained: Retained | None = None

    def batches(self, positions: Positions) -> Generator[Batch, None, None]:
        if not self._retained:
            stored = positions(self._key).get(self._key)
            self._retained = Retained(lambda _: self._read(stored))
        yield from self._retained.batches(positions)

    def committed(self, moves: Sequence[Move]) -> None:
        if self._retained:
            self._retained.committed(moves)

    def close(self) -> None:
        if self._follower:
            self._follower.stop()

    def _read(self, position: str | None) -> Iterator[Batch]:
        """A position is the count of messages and the cursor: the count makes every batch a move."""
        count, _, cursor = (position or "0").partition(" ")
        self._follower = follower = Follower(self._feed, cursor or None)
        read = int(count)
        while True:
            messages = follower.take(self._size.posts)
            batch = read_messages(
                messages, self._settings, self._feed.name, range(read, read + len(messages))
            )
            batch.lag = follower.waiting
            self._size.follow(batch)
            if messages:
                read += len(messages)
                batch.moves = [Move(self._key, position, f"{read} {follower.cursor or ''}")]
                position = batch.moves[0].after
            yield batch


def followed(
    follow: FollowSettings, bluesky: BlueskySettings, x: XSettings, settings: InputSettings, batch_size: int
) -> LiveSource:
    """The source that --bluesky or --x asks for."""
    feed = Jetstream(bluesky) if follow.bluesky else FilteredStream(x, settings.place)
    return LiveSource(feed, settings, batch_size)
