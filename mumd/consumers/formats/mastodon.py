"""Mastodon's statuses, from its API or its stream."""

import html
import re

from mumd.consumers.formats.base import Items, Notice, Post, Record, Skip, reads

NAME = "mastodon"
_BREAK = re.compile(r"<(?:br|/?(?:p|li|ul|ol|div|pre|blockquote|h[1-6]))\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"<[^<>]*>")
_HOST = re.compile(r"https?://([^/]+)")


class MastodonAccount(Record):
    acct: str
    url: str | None = None


class MastodonContent(Record, kw_only=True):
    content: str | None
    visibility: str = "public"


class MastodonStatus(MastodonContent):
    account: MastodonAccount
    uri: str | None = None
    created_at: str | None = None
    language: str | None = None
    reblog: MastodonContent | None = None


@reads(NAME)
def status(record: MastodonStatus) -> Items:
    shown = record.reblog or record
    if not {record.visibility, shown.visibility} <= {"public", "unlisted"}:
        return [Skip("not_public")]
    text = html.unescape(_TAG.sub("", _BREAK.sub(" ", shown.content or "")))
    return [
        Post(
            id=record.uri,
            user=_address(record.account),
            handle=record.account.acct,
            time=record.created_at,
            text=re.sub(" +", " ", text).strip(),
            lang=record.language,
            retweet=record.reblog is not None,
        )
    ]


def _address(account: MastodonAccount) -> str:
    """A server leaves its own name off its accounts, so two servers' namesakes would merge."""
    host = _HOST.match(account.url or "")
    return f"{account.acct}@{host[1]}" if host and "@" not in account.acct else account.acct


class MastodonEvent(Record):
    event: str
    payload: str


@reads(NAME)
def stream_event(record: MastodonEvent) -> Items:
    if record.event in ("update", "status.update"):
        return [record.payload.encode()]
    # A deletion gives the server's own number for the status, which is not its URI.
    return [Notice("delete" if record.event == "delete" else "other")]
