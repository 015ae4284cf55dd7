"""The text of example posts, each under its post's key, so that deleting a post needs no search."""

from collections.abc import Iterable, Sequence

import msgspec

from mumd.state.redis.client import STEP, Store, field_reads
from mumd.state.redis.transaction import Transaction
from mumd.state.stories.keys import EXAMPLE_POSTS


class ExamplePost(msgspec.Struct, frozen=True, array_like=True, gc=False):
    id: str | None
    user: str
    time: float | None
    text: str | None  # format 1 kept none


decode_example = msgspec.msgpack.Decoder(ExamplePost).decode


def fields_of(keys: Iterable[int], of_topics: Iterable[bool]) -> list[str]:
    """A post may be an example of both its topic and its story."""
    return [f"{'t' if of_topic else 's'}{key:x}" for key, of_topic in zip(keys, of_topics, strict=True)]


def delete_examples(change: Transaction, keys: Iterable[int], of_topics: Iterable[bool]) -> None:
    """In steps, since an erasure on a full Redis may give a command only so many arguments."""
    fields = fields_of(keys, of_topics)
    for at in range(0, len(fields), STEP):
        change.write("HDEL", change.keys[EXAMPLE_POSTS], *fields[at : at + STEP])


def read_examples(store: Store, fields: Sequence[str]) -> list[ExamplePost | None]:
    """None for a post that has been deleted or erased."""
    if not fields:
        return []
    replies = store.ask_all(lambda keys: field_reads(keys[EXAMPLE_POSTS], fields))
    by_shard = ([value for page in pages for value in page] for pages in replies)
    found = (next(filter(None, values), None) for values in zip(*by_shard, strict=True))
    return [decode_example(value) if value else None for value in found]
