"""Twitter's API v1.1: posts, and the notices of its streams."""

from typing import Any

import msgspec

from mumd.consumers.formats.base import (
    ACCOUNT_NOTICES,
    Items,
    Notice,
    OtherFormat,
    Post,
    Record,
    Scalar,
    account_notice,
    deletion,
    edited,
    notice,
    reads,
    text_of,
    unescaped,
)

NAME = "twitter-v1"


class Numbered(Record, kw_only=True):
    id_str: str | None = None
    id: Scalar = None  # tools that hold numbers as floats round this one

    @property
    def best_id(self) -> str | None:
        return self.id_str or text_of(self.id)


class V1User(Numbered):
    screen_name: str | None = None


class V1Place(Record):
    full_name: str | None = None


class V1Text(Record, kw_only=True):
    extended_tweet: "V1Text | None" = None
    full_text: str | None = None
    text: str | None = None

    @property
    def whole(self) -> str | None:
        return (self.extended_tweet and self.extended_tweet.full_text) or self.full_text or self.text


class EditHistory(Record):
    initial_tweet_id: Scalar = None
    edit_tweet_ids: tuple[Scalar, ...] = ()


class V1Original(V1Text):
    user: V1User | None = None


class V1Tweet(V1Text):
    user: V1User
    created_at: Scalar
    id_str: str | None = None
    id: Scalar = None
    retweeted_status: V1Original | None = None
    edit_history: EditHistory | None = None
    lang: str | None = None
    place: V1Place | None = None


@reads(NAME)
def tweet(record: V1Tweet) -> Items:
    original, user = record.retweeted_status, record.user
    text = (original and original.whole) or record.whole
    if text is None or not (user.best_id or user.screen_name):
        raise OtherFormat
    post = Post(
        id=record.id_str or text_of(record.id),
        user=user.best_id,
        handle=user.screen_name,
        time=text_of(record.created_at),
        text=unescaped(text),
        lang=record.lang,
        place=record.place.full_name if record.place else None,
        retweet=original is not None,
        original=original.user.best_id if original and original.user else None,
    )
    history = record.edit_history
    return [edited(post, [history.initial_tweet_id, *history.edit_tweet_ids]) if history else post]


class NoticeSubject(Numbered):
    user_id_str: str | None = None
    user_id: Scalar = None
    timestamp_ms: Scalar = None


class DeletedItem(Record):
    status: NoticeSubject | None = None  # absent when a like or a direct message was deleted


class DeleteNotice(Record):
    delete: DeletedItem


@reads(NAME)
def delete(record: DeleteNotice) -> Items:
    if not (status := record.delete.status):
        return [Notice("delete_other")]
    # An author's id that passed through a float would match nobody.
    user = status.user_id_str or (None if isinstance(status.user_id, float) else text_of(status.user_id))
    return [deletion(status.best_id, user)]


def _account_notices(kind: str) -> None:
    @reads(NAME, msgspec.defstruct(kind, [("about", NoticeSubject)], rename={"about": kind}))
    def read(record: Any) -> Items:
        return [account_notice(kind, record.about.best_id, text_of(record.about.timestamp_ms))]


for _kind in ACCOUNT_NOTICES:
    _account_notices(_kind)
for _kind in ("limit", "scrub_geo", "warning", "disconnect", "status_withheld", "user_withheld"):
    notice(NAME, _kind)
