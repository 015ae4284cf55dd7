"""Mastodon's statuses, from its API or its stream, and the activities of an exported outbox."""

import re
from typing import Any

from mumd.consumers.formats.base import Items, Notice, OtherFormat, Post, Record, Skip, html_text, reads

NAME = "mastodon"
_HOST = re.compile(r"https?://([^/]+)")
_EVERYONE = re.compile(r"'(https://www\.w3\.org/ns/activitystreams#|as:)?Public'")


class MastodonAccount(Record):
    acct: str
    uri: str | None = None
    url: str | None = None

    @property
    def address(self) -> str:
        """By the web domain, which all servers give alike. `acct` has another domain, or none at home."""
        host = _HOST.match(self.uri or self.url or "")
        return f"{self.acct.partition('@')[0]}@{host[1]}" if host else self.acct


class MastodonContent(Record, kw_only=True):
    content: str | None
    spoiler_text: str | None = None
    visibility: str = "public"
    account: MastodonAccount | None = None


class MastodonStatus(MastodonContent, kw_only=True):
    account: MastodonAccount
    uri: str | None = None
    created_at: str | None = None
    language: str | None = None
    reblog: MastodonContent | None = None


@reads(NAME)
def status(record: MastodonStatus) -> Items:
    shown, author = record.reblog or record, record.account
    if not {record.visibility, shown.visibility} <= {"public", "unlisted"}:
        return [Skip("not_public")]
    text = _text(shown.spoiler_text, shown.content)
    post = Post(record.uri, author.address, author.acct, record.created_at, text, record.language)
    if record.reblog:
        post.retweet, post.original = True, shown.account.address if shown.account else None
    return [post]


def _text(warning: str | None, content: str | None) -> str:
    return f"{warning or ''} {html_text(content or '')}".strip()


class ActivityObject(Record, rename="camel"):
    id: str
    content: str | None = None
    content_map: dict[str, Any] | None = None
    summary: str | None = None
    published: str | None = None


class OutboxActivity(Record):
    actor: str
    object: ActivityObject | str
    type: str = "Create"
    to: Any = None
    cc: Any = None


@reads(NAME)
def activity(record: OutboxActivity) -> Items:
    note, host = record.object, _HOST.match(record.actor)
    if not host:
        raise OtherFormat
    if isinstance(note, str) or record.type not in ("Create", "Update"):
        return [Notice("repost" if record.type == "Announce" else "other")]  # a boost has only a link
    if not _EVERYONE.search(str([record.to, record.cc])):
        return [Skip("not_public")]
    user = f"{record.actor.rstrip('/').rpartition('/')[2].removeprefix('@')}@{host[1]}"
    lang = next(iter(note.content_map or ()), None)
    return [Post(note.id, user, None, note.published, _text(note.summary, note.content), lang)]


class MastodonEvent(Record):
    event: str
    payload: str


@reads(NAME)
def stream_event(record: MastodonEvent) -> Items:
    if record.event in ("update", "status.update", "message"):
        return [record.payload.encode()]
    # A deletion gives the server's own number for the status, which is not its URI.
    return [Notice("delete" if record.event == "delete" else "other")]
