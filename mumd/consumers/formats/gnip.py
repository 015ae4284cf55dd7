"""Gnip's Activity Streams."""

from msgspec import field

from mumd.consumers.formats.base import (
    ACCOUNT_NOTICES,
    Items,
    Notice,
    Post,
    Record,
    account_notice,
    deletion,
    notice,
    reads,
    unescaped,
)

NAME = "gnip"


class GnipBody(Record, kw_only=True):
    id: str | None = None
    body: str | None = None
    actor: "GnipActor | None" = None
    long_object: "GnipBody | None" = None

    @property
    def whole(self) -> str | None:
        return self.long_object.body if self.long_object else self.body


class GnipActor(Record, rename="camel"):
    id: str | None = None
    preferred_username: str | None = None


class GnipLocation(Record, rename="camel"):
    display_name: str | None = None


class GnipActivity(GnipBody):
    verb: str
    object: GnipBody | None = None
    time: str | None = field(name="postedTime", default=None)
    timestamp: str | None = field(name="timestampMs", default=None)
    twitter_lang: str | None = None
    location: GnipLocation | None = None


@reads(NAME)
def activity(record: GnipActivity) -> Items:
    target, actor = record.object or GnipBody(), record.actor or GnipActor()
    if record.verb == "delete":
        return [deletion(_number(target.id), _number(actor.id))]
    if record.verb in ACCOUNT_NOTICES:
        return [account_notice(record.verb, _number(target.id), record.timestamp)]
    if record.verb not in ("post", "share"):
        return [Notice("other")]
    shared = record.verb == "share"
    return [
        Post(
            id=_number(record.id),
            user=_number(actor.id),
            handle=actor.preferred_username,
            time=record.time,
            text=unescaped((shared and target.whole) or record.whole),
            lang=record.twitter_lang,
            place=record.location.display_name if record.location else None,
            retweet=shared,
            original=_number(target.actor.id) if shared and target.actor else None,
        )
    ]


def _number(uri: str | None) -> str | None:
    """Twitter's own id, from the likes of tag:search.twitter.com,2005:12."""
    return uri and uri.rpartition(":")[2]


notice(NAME, "info")  # the last line of a historical job's file
