"""The statuses that Kafka Connect's Twitter source writes."""

from mumd.consumers.formats.base import (
    Items,
    Post,
    Record,
    Scalar,
    deletion,
    reads,
    text_of,
    unescaped,
)

NAME = "kafka-connect"


class ConnectUser(Record, rename="pascal"):
    id: Scalar = None
    screen_name: str | None = None


class ConnectPlace(Record, rename="pascal"):
    full_name: str | None = None


class ConnectOriginal(Record, rename="pascal"):
    text: str | None = None
    user: ConnectUser | None = None


class ConnectStatus(Record, rename="pascal"):
    user: ConnectUser
    text: str
    id: Scalar = None
    created_at: Scalar = None
    lang: str | None = None
    place: ConnectPlace | None = None
    retweet: bool | None = None
    retweeted_status: ConnectOriginal | None = None


@reads(NAME)
def status(record: ConnectStatus) -> Items:
    original = record.retweeted_status
    return [
        Post(
            id=text_of(record.id),
            user=text_of(record.user.id),
            handle=record.user.screen_name,
            time=text_of(record.created_at),
            text=unescaped((original and original.text) or record.text),
            lang=record.lang,
            place=record.place.full_name if record.place else None,
            retweet=bool(record.retweet or original),
            original=text_of(original.user.id) if original and original.user else None,
        )
    ]


class ConnectDeletion(Record, rename="pascal", forbid_unknown_fields=True):
    status_id: int | str
    user_id: Scalar = None


@reads(NAME)
def deleted(record: ConnectDeletion) -> Items:
    return [deletion(str(record.status_id), text_of(record.user_id))]
