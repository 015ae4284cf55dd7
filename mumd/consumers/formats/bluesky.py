"""Bluesky's API pages (feeds, searches, threads and listed records) and the events of its Tap."""

from typing import Any

from msgspec import field

from mumd.consumers.formats.base import Items, Notice, OtherFormat, Post, Record, reads
from mumd.consumers.formats.jetstream import POSTS, PostRecord
from mumd.records import AccountChange, Deletion

NAME = "bluesky"


class BlueskyAuthor(Record):
    did: str
    handle: str | None = None


class BlueskyRecord(PostRecord):
    saved_time: Any = field(name="created_at", default=None)  # as the Python client spells it

    def post(self, uri: str, author: BlueskyAuthor, indexed: str | None = None) -> Post:
        """The client writes the record's time, so the server's stands in for one on a later day."""
        claimed = self.created_at or self.saved_time
        claimed = claimed if isinstance(claimed, str) else None
        time = indexed if indexed and not (claimed and claimed[:10] <= indexed[:10]) else claimed
        lang = str(self.langs[0]) if isinstance(self.langs, list) and self.langs else None
        handle = None if author.handle == "handle.invalid" else author.handle
        return Post(uri, author.did, handle, time, self.text if isinstance(self.text, str) else None, lang)


class PostView(Record):
    uri: str
    author: BlueskyAuthor
    record: BlueskyRecord
    indexedAt: str | None = None


class RepostReason(Record):
    by: BlueskyAuthor | None = None  # absent for a pinned post
    uri: str | None = None
    indexedAt: str | None = None
    indexed_at: str | None = None


class FeedItem(Record):
    post: PostView
    reason: RepostReason


@reads(NAME)
def post_view(record: PostView) -> Items:
    if f"/{POSTS}/" not in record.uri:
        return [Notice("other")]  # a like or a follow among notifications
    return [record.record.post(record.uri, record.author, record.indexedAt)]


@reads(NAME)
def repost(record: FeedItem) -> Items:
    shared, reason = record.post, record.reason
    if not reason.by:
        return post_view(shared)
    post = shared.record.post(reason.uri or f"{shared.uri}#repost", reason.by)
    post.time, post.retweet, post.original = reason.indexedAt or reason.indexed_at, True, shared.author.did
    return [post]


class ListedRecord(Record):
    uri: str
    value: BlueskyRecord


@reads(NAME)
def listed_record(record: ListedRecord) -> Items:
    if not record.uri.startswith("at://"):
        raise OtherFormat
    did, _, path = record.uri.removeprefix("at://").partition("/")
    return [record.value.post(record.uri, BlueskyAuthor(did)) if path.startswith(POSTS) else Notice("other")]


class RepoOperation(Record):
    did: str
    collection: str
    rkey: str
    action: str
    record: BlueskyRecord = field(default_factory=BlueskyRecord)


@reads(NAME)
def operation(record: RepoOperation) -> Items:
    uri = f"at://{record.did}/{POSTS}/{record.rkey}"
    if record.collection != POSTS:
        return [Notice("other")]
    if record.action == "delete":
        return [Notice("delete", Deletion(uri, record.did))]
    return [record.record.post(uri, BlueskyAuthor(record.did))]


class RepoStatus(Record):
    did: str
    is_active: bool
    status: str = "deactivated"


@reads(NAME)
def repo_status(record: RepoStatus) -> Items:
    status = "any" if record.is_active else record.status[:20]
    return [Notice("account", AccountChange(record.did, status, lifted=record.is_active))]
