"""What passes from a source to the commit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

POST_SCHEMA = pl.Schema(
    {
        "id": pl.String(),  # of an edited post's first version; null when none can be trusted
        "user": pl.String(),  # the author's lasting id: never null or empty
        "handle": pl.String(),  # null unless the record has a name apart from the id
        "time": pl.Datetime("ms", "UTC"),  # null when missing or unreadable
        "text": pl.String(),  # never null
    }
)
# A source may leave any of these columns out, or null.
OPTIONAL_SCHEMA = pl.Schema(
    {
        "native": pl.Boolean(),  # the id is a platform's, so it names one post whatever the time and text
        "occurrence": pl.Int64(),  # without an id: how many equal rows came before it in its file
        "edits": pl.String(),  # the ids of the post's later versions, with spaces between
        "original": pl.String(),  # of a retweet: the id of the text's author, or else their handle
    }
)
REJECT_BYTES = 4096


class OffsetUpdate(NamedTuple):
    """A step in a source. The commit is refused unless `before` is the stored position of `key`."""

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


class Deletion(NamedTuple):
    """A notice that a post was deleted. Without `user`, every author's records must be searched."""

    post: str
    user: str | None = None


class AccountChange(NamedTuple):
    """A notice that an account has a status, or no longer has it.

    "deleted" erases the account, and any other status hides it. Lifting "any" lifts them all.
    """

    user: str
    status: str
    lifted: bool = False
    time: float | None = None  # seconds since 1970; notices without one apply in the order of arrival
    row: int = 0  # how many of the batch's posts came before it


class HandleChange(NamedTuple):
    user: str
    handle: str
    time: float | None = None


Change = Deletion | AccountChange | HandleChange


@dataclass
class Batch:
    """Part of a source. Records read = posts + rejects + skipped; notices are counted apart."""

    posts: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=POST_SCHEMA))
    offsets: Sequence[OffsetUpdate] = ()
    rejects: Sequence[Reject] = ()
    skipped: Counter[str] = field(default_factory=Counter)  # sound posts left out, by reason
    notices: Counter[str] = field(default_factory=Counter)  # by kind, those in `changes` included
    changes: Sequence[Change] = ()  # in the order of the records
    # The records and the posts of each step, with the posts in that order. If empty, all are the first's.
    sizes: Sequence[tuple[int, int]] = ()
    progress: float | None = None  # the share of a finite input that lies behind this batch
    lag: int | None = None  # the records that a live source still has ready
