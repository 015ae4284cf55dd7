"""Bluesky's Jetstream. Version 2 has the same facts as version 1, flat under `payload`."""

from typing import Any, Literal

from msgspec import field

from mumd.consumers.formats.base import Items, Notice, Post, Record, Scalar, reads, text_of

NAME = "jetstream"
POSTS = "app.bsky.feed.post"
_OTHER_RECORDS = {"app.bsky.feed.like": "like", "app.bsky.feed.repost": "repost"}


class AccountState(Record):
    status: str | None = None


class PostRecord(Record):
    # Clients write records, and those of other applications may use these names for anything.
    text: Any = None
    langs: Any = None


class RepoCommit(Record, kw_only=True):
    operation: str | None = None
    collection: str | None = None
    rkey: str | None = None
    record: PostRecord | None = None


class EventV1(Record):
    did: str
    time_us: Scalar
    kind: str
    commit: RepoCommit | None = None
    account: AccountState | None = None


@reads(NAME)
def event(record: EventV1) -> Items:
    return [
        _item(record.kind, record.did, text_of(record.time_us), record.commit or RepoCommit(), record.account)
    ]


class Payload(RepoCommit):
    kind: str = field(name="$type", default="#commit")
    did: str = ""
    time: str | None = None
    account: AccountState | None = None


class EventV2(Record):
    kind: Literal["message"] = field(name="$type")
    payload: Payload


@reads(NAME)
def frame(record: EventV2) -> Items:
    payload = record.payload
    return [_item(payload.kind.rpartition("#")[2], payload.did, payload.time, payload, payload.account)]


class ErrorFrame(Record):
    kind: Literal["error"] = field(name="$type")


@reads(NAME)
def failure(record: ErrorFrame) -> Items:
    return [Notice("error")]


def _item(
    kind: str, did: str, time: str | None, commit: RepoCommit, account: AccountState | None
) -> Post | Notice:
    if account and account.status == "deleted":
        return Notice("user_delete", deleted_user=did)
    if kind != "commit":
        return Notice(kind if kind in ("account", "identity", "sync", "info") else "other")
    if commit.collection != POSTS:
        return Notice(_OTHER_RECORDS.get(commit.collection or "", "other"))
    # An update keeps the key, and so is a repeat of the post.
    uri = f"at://{did}/{POSTS}/{commit.rkey}" if commit.rkey else None
    if commit.operation == "delete":
        return Notice("delete", deleted_post=uri)
    content = commit.record or PostRecord()
    text = content.text if isinstance(content.text, str) else None
    lang = str(content.langs[0]) if isinstance(content.langs, list) and content.langs else None
    return Post(uri, did, None, time, text, lang)
