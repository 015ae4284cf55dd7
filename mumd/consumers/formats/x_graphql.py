"""The tweets in X's web GraphQL, which scrapers and browser extensions save."""

from typing import Any

from mumd.consumers.formats.base import Items, OtherFormat, Post, Record, edited, reads, unescaped

NAME = "x-graphql"


class GraphqlFields(Record):
    """The part of a tweet that has API v1.1's names."""

    full_text: str
    created_at: str | None = None
    user_id_str: str | None = None
    lang: str | None = None
    place: dict[str, Any] | None = None
    retweeted_status_result: dict[str, "GraphqlResult"] | None = None


class GraphqlResult(Record, kw_only=True):
    legacy: GraphqlFields | None = None
    tweet: "GraphqlResult | None" = None  # inside TweetWithVisibilityResults
    note_tweet: Any = None

    @property
    def whole(self) -> str | None:
        note = _at(self.note_tweet, "note_tweet_results", "result", "text")
        return note or unescaped(self.legacy.full_text if self.legacy else None)


class GraphqlTweet(GraphqlResult, kw_only=True):
    rest_id: str
    legacy: GraphqlFields
    core: Any = None
    edit_control: dict[str, Any] | None = None


@reads(NAME)
def tweet(record: GraphqlTweet) -> Items:
    own, edits = record.legacy, record.edit_control or {}
    author = [_at(record.core, key, "result") for key in ("user_results", "user_result")]
    user = own.user_id_str or _at(author[0], "rest_id")
    handles = (_at(result, key, "screen_name") for result in author for key in ("core", "legacy"))
    shared = (own.retweeted_status_result or {}).get("result")
    shared = shared and (shared.tweet or shared)
    versions = _at(edits, "edit_control_initial", "edit_tweet_ids") or edits.get("edit_tweet_ids")
    handle, place = next(filter(None, handles), None), _at(own.place, "full_name")
    text = (shared and shared.whole) or record.whole
    if not all(isinstance(value, str | None) for value in (user, handle, place, text)):
        raise OtherFormat
    post = Post(record.rest_id, user, handle, own.created_at, text, own.lang, place, shared is not None)
    post.original = shared.legacy.user_id_str if shared and shared.legacy else None
    # A retweet carries the edits of its original.
    return [edited(post, versions) if isinstance(versions, list) and record.rest_id in versions else post]


def _at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
