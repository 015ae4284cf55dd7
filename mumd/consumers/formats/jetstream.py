"""Bluesky's Jetstream. Version 2 has the same facts as version 1, flat under `payload`."""

import re
from datetime import UTC, datetime
from typing import Any, Literal

from msgspec import field

from mumd.consumers.formats.base import Items, Notice, Post, Record, Scalar, reads, text_of
from mumd.records import AccountChange, Deletion, HandleChange

NAME = "jetstream"
POSTS = "app.bsky.feed.post"
_OTHER_RECORDS = {"app.bsky.feed.like": "like", "app.bsky.feed.repost": "repost"}
_STATUSES = ("deleted", "deactivated", "suspended", "takendown")

# A record's key is usually a TID: microseconds since 1970 and ten more bits, in this base 32.
_TID = re.compile(r"[2-7a-j][2-7a-z]{12}")
_TID_DIGITS = bytes.maketrans(b"234567abcdefghijklmnopqrstuvwxyz", b"0123456789abcdefghijklmnopqrstuv")
_FIRST_POST = datetime(2022, 11, 1, tzinfo=UTC).timestamp()  # an earlier time comes from a wrong clock
_LATE_SECONDS = 3600  # a new post reaches Jetstream within seconds


class AccountState(Record):
    active: bool = False
    status: str | None = None


class Identity(Record):
    handle: str | None = None


class PostRecord(Record, rename="camel"):
    # Clients write records, and those of other applications may use these names for anything.
    text: Any = None
    langs: Any = None
    created_at: Any = None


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
    identity: Identity | None = None


@reads(NAME)
def event(record: EventV1) -> Items:
    return [_item(record, record.kind, text_of(record.time_us), record.commit or RepoCommit())]


class Payload(RepoCommit):
    kind: str = field(name="$type", default="#commit")
    did: str = ""
    time: str | None = None
    account: AccountState | None = None
    identity: Identity | None = None


class EventV2(Record):
    kind: Literal["message"] = field(name="$type")
    payload: Payload


@reads(NAME)
def frame(record: EventV2) -> Items:
    payload = record.payload
    return [_item(payload, payload.kind.rpartition("#")[2], payload.time, payload)]


class ErrorFrame(Record):
    kind: Literal["error"] = field(name="$type")


@reads(NAME)
def failure(record: ErrorFrame) -> Items:
    return [Notice("error")]


def _item(event: EventV1 | Payload, kind: str, time: str | None, commit: RepoCommit) -> Post | Notice:
    did, account = event.did, event.account
    if account and did:
        status = account.status if account.status in _STATUSES else "deactivated"
        change = AccountChange(did, "any", lifted=True) if account.active else AccountChange(did, str(status))
        return Notice("user_delete" if change.status == "deleted" else "account", change, time)
    if did and event.identity and (handle := event.identity.handle) and handle != "handle.invalid":
        return Notice("identity", HandleChange(did, handle), time)
    if kind != "commit":
        return Notice(kind if kind in ("account", "identity", "sync", "info") else "other")
    if commit.collection != POSTS:
        return Notice(_OTHER_RECORDS.get(commit.collection or "", "other"))
    # An update keeps the key, and so is a repeat of the post.
    uri = f"at://{did}/{POSTS}/{commit.rkey}" if commit.rkey else None
    if commit.operation == "delete":
        return Notice("delete", Deletion(uri, did) if uri else None)
    content = commit.record or PostRecord()
    text = content.text if isinstance(content.text, str) else None
    lang = str(content.langs[0]) if isinstance(content.langs, list) and content.langs else None
    return Post(uri, did, None, _posted(time, commit.rkey or "", content.created_at), text, lang)


def _posted(witnessed: str | None, rkey: str, created_at: object) -> str | None:
    """After a #sync, version 2 sends an account's old posts again, as new ones with the current time.

    A client may set any date, so the server's time gives way only if the key's is long before it too.
    """
    late = _seconds(witnessed) - _LATE_SECONDS
    keyed = int(rkey.encode().translate(_TID_DIGITS), 32) / 1024e6 if _TID.fullmatch(rkey) else 0
    if keyed < late and _FIRST_POST < (own := max(keyed, _seconds(created_at))) < late:
        return datetime.fromtimestamp(own, UTC).isoformat(timespec="microseconds")
    return witnessed


def _seconds(time: object) -> float:
    """Of microseconds or an ISO time; 0 for anything else."""
    try:
        if (text := str(time)).isdigit():
            return int(text[:17]) / 1e6
        parsed = datetime.fromisoformat(text)
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return 0
