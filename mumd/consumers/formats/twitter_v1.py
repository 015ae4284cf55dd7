"""Twitter's API v1.1: posts, and the notices of its streams."""

from mumd.consumers.formats.base import (
    Items,
    Notice,
    OtherFormat,
    Post,
    Record,
    Scalar,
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


class V1Tweet(V1Text):
    user: V1User
    created_at: Scalar
    id_str: str | None = None
    id: Scalar = None
    retweeted_status: V1Text | None = None
    edit_history: EditHistory | None = None
    lang: str | None = None
    place: V1Place | None = None


@reads(NAME)
def tweet(record: V1Tweet) -> Items:
    original, user = record.retweeted_status, record.user
    first_id = record.edit_history and text_of(record.edit_history.initial_tweet_id)
    text = (original and original.whole) or record.whole
    if text is None or not (user.best_id or user.screen_name):
        raise OtherFormat
    return [
        Post(
            id=first_id or record.id_str or text_of(record.id),
            user=user.best_id,
            handle=user.screen_name,
            time=text_of(record.created_at),
            text=unescaped(text),
            lang=record.lang,
            place=record.place.full_name if record.place else None,
            retweet=original is not None,
        )
    ]


class Deleted(Record):
    status: Numbered | None = None  # absent when a like or a direct message was deleted


class Delete(Record):
    delete: Deleted


@reads(NAME)
def delete(record: Delete) -> Items:
    status = record.delete.status
    return [Notice("delete", deleted_post=status.best_id) if status else Notice("delete_other")]


class UserDelete(Record):
    user_delete: Numbered


@reads(NAME)
def user_delete(record: UserDelete) -> Items:
    return [Notice("user_delete", deleted_user=record.user_delete.best_id)]


for _kind in (
    *("limit", "scrub_geo", "warning", "disconnect", "status_withheld", "user_withheld"),
    *("user_protect", "user_unprotect", "user_suspend", "user_unsuspend", "user_undelete"),
):
    notice(NAME, _kind)
