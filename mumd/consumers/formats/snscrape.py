"""snscrape's JSON Lines, and twscrape's, which copies it."""

from msgspec import field

from mumd.consumers.formats.base import (
    Items,
    Notice,
    OtherFormat,
    Post,
    Record,
    Scalar,
    reads,
    text_of,
    unescaped,
)

NAME = "snscrape"


class ScrapedUser(Record):
    username: str
    id: Scalar = None


class ScrapedPlace(Record, rename="camel"):
    full_name: str | None = None


class ScrapedText(Record, rename="camel", kw_only=True):
    raw_content: str | None = None
    content: str | None = None
    user: ScrapedUser | None = None

    @property
    def whole(self) -> str | None:
        return self.raw_content or self.content


class ScrapedTweet(ScrapedText, kw_only=True):
    id: Scalar
    date: Scalar
    user: ScrapedUser
    retweeted_tweet: ScrapedText | None = None
    lang: str | None = None
    place: ScrapedPlace | None = None


@reads(NAME)
def tweet(record: ScrapedTweet) -> Items:
    original = record.retweeted_tweet
    if record.whole is None:
        raise OtherFormat
    return [
        Post(
            id=text_of(record.id),
            user=text_of(record.user.id),
            handle=record.user.username,
            time=text_of(record.date),
            text=unescaped((original and original.whole) or record.whole),
            lang=record.lang,
            place=record.place.full_name if record.place else None,
            retweet=original is not None,
            original=text_of(original.user.id) if original and original.user else None,
        )
    ]


class Placeholder(Record):
    kind: str = field(name="_type")


@reads(NAME)
def placeholder(record: Placeholder) -> Items:
    if not record.kind.endswith((".Tombstone", ".TweetRef")):
        raise OtherFormat
    return [Notice("unavailable")]
