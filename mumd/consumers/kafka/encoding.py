"""Turns a batch back into messages that a worker reads as the same posts and notices."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from xxhash import xxh3_128_hexdigest

from mumd.consumers.formats.base import JSON_FORMATS, Notice, Post
from mumd.consumers.formats.notices import notice_json
from mumd.consumers.kafka.publisher import Message
from mumd.records import AccountChange, Batch, Deletion, HandleChange

AUTHOR_HEADER = "mumd.user"  # of the post that a tombstone deletes


def change_key(change: Deletion | AccountChange | HandleChange) -> bytes:
    """A deletion has its post's key, and so follows it into one partition."""
    if isinstance(change, Deletion):
        return change.post.encode()
    return f"{'account' if isinstance(change, AccountChange) else 'handle'}:{change.user}".encode()


def key_of_message(value: bytes, format_name: str) -> bytes:
    """For a platform's own message: the key of the post or the change in it, or else a hash."""
    for known in JSON_FORMATS:
        with suppress(ValueError, RecursionError):
            for item in known.read(known.decode(value)) if known.name == format_name else ():
                if isinstance(item, Post) and item.id:
                    return item.id.encode()
                if isinstance(item, Notice) and item.change:
                    return change_key(item.change)
    return xxh3_128_hexdigest(value).encode()


def messages_of(batch: Batch) -> Iterator[Message]:
    """An account's notices keep their places among the posts, and deletions follow all the posts."""
    values = batch.posts.write_ndjson().encode().splitlines()
    posts = (
        Message(value, (post or xxh3_128_hexdigest(value)).encode())
        for value, post in zip(values, batch.posts["id"], strict=True)
    )
    sent, tombstones = 0, []
    for change in batch.changes:
        if isinstance(change, Deletion):
            author = [(AUTHOR_HEADER, change.user.encode())] if change.user else []
            tombstones.append(Message(None, change_key(change), author))
            continue
        if isinstance(change, AccountChange):
            yield from islice(posts, change.row - sent)
            sent = change.row
        yield Message(notice_json(change), change_key(change))
    yield from posts
    yield from tombstones
