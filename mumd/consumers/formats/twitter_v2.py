"""X's API v2: pages, streams and twarc2's flattened form. Since 2026 "tweet" may be spelled "post"."""

from typing import Any

from msgspec import field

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
    reads,
    text_of,
    unescaped,
)

NAME = "twitter-v2"


class V2User(Record):
    id: Scalar = None
    username: str | None = None


class V2Place(Record):
    id: str | None = None
    place_id: str | None = None
    full_name: str | None = None


class V2Text(Record, kw_only=True):
    text: str | None = None
    note_tweet: "V2Text | None" = None
    note_post: "V2Text | None" = None

    @property
    def whole(self) -> str | None:
        note = self.note_tweet or self.note_post
        return (note and note.text) or self.text


class Reference(V2Text):
    id: Scalar = None
    type: str | None = None
    author_id: Scalar = None


class V2Tweet(V2Text, kw_only=True):
    id: Scalar
    text: str
    author_id: Scalar = None
    author: V2User | None = None
    username: str | None = None
    created_at: Scalar = None
    lang: str | None = None
    geo: V2Place | None = None
    referenced_tweets: list[Reference] | None = None
    referenced_posts: list[Reference] | None = None
    edit_history_tweet_ids: list[Scalar] | None = None
    edit_history_post_ids: list[Scalar] | None = None


class Includes(Record):
    users: tuple[V2User, ...] = ()
    tweets: tuple[Reference, ...] = ()
    posts: tuple[Reference, ...] = ()
    places: tuple[V2Place, ...] = ()


class Expansions:
    """What a response includes beside its posts, by id."""

    def __init__(self, includes: Includes) -> None:
        self._handles = {text_of(user.id): user.username for user in includes.users}
        self._tweets = {text_of(tweet.id): tweet for tweet in includes.tweets + includes.posts}
        self._places = {place.id: place.full_name for place in includes.places}

    def post(self, tweet: V2Tweet) -> Post:
        references = tweet.referenced_tweets or tweet.referenced_posts or ()
        shared = next((other for other in references if other.type in ("retweeted", "reposted")), None)
        shared = shared if not shared or shared.whole else self._tweets.get(text_of(shared.id), shared)
        versions = tweet.edit_history_tweet_ids or tweet.edit_history_post_ids
        author = tweet.author or V2User()
        user = text_of(tweet.author_id or author.id)
        post = Post(
            id=text_of(tweet.id),
            user=user,
            handle=author.username or tweet.username or self._handles.get(user),
            time=text_of(tweet.created_at),
            text=unescaped((shared and shared.whole) or tweet.whole),
            lang=tweet.lang,
            place=(tweet.geo.full_name or self._places.get(tweet.geo.place_id)) if tweet.geo else None,
            retweet=shared is not None,
            original=text_of(shared.author_id) if shared else None,
        )
        return edited(post, versions) if versions and versions != [post.id] else post


_NO_CONTEXT = Expansions(Includes())


class V2Response(Record):
    data: list[V2Tweet] | V2Tweet
    includes: Includes | None = None


@reads(NAME)
def response(record: V2Response) -> Items:
    context = Expansions(record.includes) if record.includes else _NO_CONTEXT
    tweets = record.data if isinstance(record.data, list) else [record.data]
    posts = [context.post(tweet) for tweet in tweets]
    if not record.includes and not all(post.user for post in posts):
        raise OtherFormat  # rows of some other kind, under the same key
    return posts


class Flattened(V2Tweet, kw_only=True):
    author_id: str | int
    created_at: Scalar


@reads(NAME)
def flattened(record: Flattened) -> Items:
    return [_NO_CONTEXT.post(record)]


class Compliance(Record):
    """A line of a batch compliance job's result."""

    id: str
    action: str
    reason: str | None = None


@reads(NAME)
def compliance(record: Compliance) -> Items:
    if record.action not in ("delete", "scrub_geo", "rehydrate"):
        raise OtherFormat
    # The line does not say whether its id is a post's or a user's. Taken for a post's, it harms nobody.
    return [deletion(record.id) if record.action == "delete" else Notice(record.action)]


class ComplianceSubject(Record):
    tweet: Reference | None = None
    post: Reference | None = None
    user: V2User | None = None
    event_at: str | None = None


class ComplianceEvent(Record):
    data: dict[str, ComplianceSubject]


@reads(NAME, nestable=False)
def compliance_event(record: ComplianceEvent) -> Items:
    if len(record.data) != 1:
        raise OtherFormat
    ((kind, about),) = record.data.items()
    if kind == "delete" and (post := about.tweet or about.post):
        return [deletion(text_of(post.id), text_of(post.author_id))]
    if kind in ACCOUNT_NOTICES and about.user:
        return [account_notice(kind, text_of(about.user.id), about.event_at)]
    if not about.event_at:
        raise OtherFormat
    return [Notice("other")]


class ErrorResponse(Record, forbid_unknown_fields=True):
    errors: list[Any]
    meta: Any = None
    twarc: Any = field(name="__twarc", default=None)


@reads(NAME, nestable=False)
def failure(record: ErrorResponse) -> Items:
    return [Notice("error")]


class EmptyPage(Record, forbid_unknown_fields=True):
    meta: dict[str, Any]
    twarc: Any = field(name="__twarc", default=None)


@reads(NAME, nestable=False)
def empty_page(record: EmptyPage) -> Items:
    return [Notice("empty_page")]
