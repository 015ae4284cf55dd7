"""The small records that pass from a source to the commit."""

from typing import NamedTuple


class OffsetUpdate(NamedTuple):
    """A step in a source. The commit is refused unless `before` is what Redis holds under `key`."""

    key: str
    before: str | None
    after: str


class Reject(NamedTuple):
    """A record that could not be read, as the dead letters keep it."""

    reason: str  # one of a few fixed snake_case words, since it becomes a counter's name
    source: str  # a file, or a topic and partition
    line: int  # or offset
    detail: str  # the cause, free of post text
    record: bytes  # its first REJECT_BYTES


REJECT_BYTES = 4096
