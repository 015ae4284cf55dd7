"""Turns a batch back into messages that a worker reads as the same posts and deletions."""

from collections.abc import Iterator

import msgspec

from mumd.consumers.kafka.publisher import Message
from mumd.consumers.source import Batch


def messages_of(batch: Batch) -> Iterator[Message]:
    """Keyed by post id, so that a deletion follows its post into one partition."""
    values = batch.posts.write_ndjson().encode().splitlines()
    for value, post in zip(values, batch.posts["id"], strict=True):
        yield Message(value, post.encode() if post else None)
    for post in batch.deleted_posts:
        yield Message(None, post.encode())
    for user in batch.deleted_users:
        yield Message(msgspec.json.encode({"user_delete": {"id_str": user}}), user.encode())
