"""One made-up post, as each JSON format would carry it."""

import json
from datetime import UTC, datetime

ID, USER, HANDLE = "1500000000000000123", "900000000000000007", "ana"
TIME = datetime(2022, 3, 5, 6, 7, 8, tzinfo=UTC)
ISO, CTIME, EPOCH_MS = "2022-03-05T06:07:08.000Z", "Sat Mar 05 06:07:08 +0000 2022", 1646460428000
TEXT, ESCAPED, CUT = "rain & hail, &lt; all day", "rain &amp; hail, &amp;lt; all day", "rain &amp; ha…"
PLACE = "Bogotá, D.C., Colombia"
POST = {"id": ID, "user": USER, "handle": HANDLE, "time": TIME, "text": TEXT}

V1 = {
    "id": 1.5e18,
    "id_str": ID,
    "created_at": CTIME,
    "text": CUT,
    "extended_tweet": {"full_text": ESCAPED},
    "user": {"id": 9e17, "id_str": USER, "screen_name": HANDLE, "lang": "fr"},
    "lang": "es",
    "place": {"full_name": PLACE},
}
GNIP = {
    "id": f"tag:search.twitter.com,2005:{ID}",
    "verb": "post",
    "postedTime": ISO,
    "body": CUT,
    "long_object": {"body": ESCAPED},
    "actor": {"id": f"id:twitter.com:{USER}", "preferredUsername": HANDLE},
    "twitter_lang": "es",
    "location": {"displayName": PLACE},
}
_V2 = {"id": ID, "author_id": USER, "created_at": ISO, "text": CUT, "lang": "es", "geo": {"place_id": "p"}}
_AUTHOR = {"id": USER, "username": HANDLE}
_INCLUDES = {"users": [_AUTHOR], "places": [{"id": "p", "full_name": PLACE}]}
_ORIGINAL = {"id": "5", "author_id": "6", "text": CUT}
_SHARED = [{"type": "retweeted", "id": "5"}]
V2_STREAM = {"data": _V2 | {"note_tweet": {"text": ESCAPED}}, "includes": _INCLUDES}
V2_FLAT = V2_STREAM["data"] | {"author": _AUTHOR, "geo": {"full_name": PLACE}}
SNSCRAPE = {
    "_type": "snscrape.modules.twitter.Tweet",
    "id": int(ID),
    "date": "2022-03-05T06:07:08+00:00",
    "rawContent": ESCAPED,
    "user": {"id": int(USER), "username": HANDLE},
    "lang": "es",
    "place": {"fullName": PLACE},
}
CONNECT = {
    "Id": int(ID),
    "CreatedAt": EPOCH_MS,
    "Text": ESCAPED,
    "User": {"Id": int(USER), "ScreenName": HANDLE},
    "Lang": "es",
    "Place": {"FullName": PLACE},
}
GRAPHQL = {
    "rest_id": ID,
    "core": {"user_results": {"result": {"rest_id": USER, "legacy": {"screen_name": HANDLE}}}},
    "note_tweet": {"note_tweet_results": {"result": {"text": TEXT}}},
    "legacy": {"created_at": CTIME, "full_text": CUT, "lang": "es", "place": {"full_name": PLACE}},
    "quoted_status_result": {
        "result": {"rest_id": "5", "legacy": {"full_text": "theirs", "user_id_str": "6"}}
    },
}
_SHARED_RESULT = {"result": {"tweet": {"legacy": {"full_text": ESCAPED, "user_id_str": "6"}}}}
PLAIN = POST | {"time": ISO, "lang": "es", "place": PLACE}

POSTS = {
    "plain": PLAIN,
    "v1": V1,
    "v1 edited": V1 | {"id_str": "7", "edit_history": {"initial_tweet_id": ID}},
    "v1 search page": {"statuses": [V1], "search_metadata": {}},
    "v1 from mongoexport": V1
    | {"_id": {"$oid": "a"}, "id": {"$numberLong": ID}, "created_at": {"$date": ISO}},
    "gnip": GNIP,
    "v2 stream": V2_STREAM,
    "v2 page": V2_STREAM | {"data": [V2_STREAM["data"]], "errors": [{"title": "Not Found"}]},
    "v2 flat": V2_FLAT,
    "v2 edited": V2_FLAT | {"id": "7", "edit_history_tweet_ids": [ID, "7"]},
    "v2 of 2026": {
        "data": _V2 | {"id": "7", "note_post": {"text": ESCAPED}, "edit_history_post_ids": [ID, "7"]},
        "includes": _INCLUDES,
    },
    "graphql": {"data": {"entries": [{"result": {"tweet": GRAPHQL}}, {"content": {"cursorType": "Top"}}]}},
    "graphql edited": GRAPHQL
    | {"rest_id": "7", "edit_control": {"edit_control_initial": {"edit_tweet_ids": [ID, "7"]}}},
    "v1 as a string in an envelope": {"topic": "posts", "body": json.dumps(V1)},
    "snscrape": SNSCRAPE,
    "connect": CONNECT,
    "connect envelope": {"schema": {"type": "struct"}, "payload": CONNECT},
}
RETWEETS = {
    "plain": PLAIN | {"retweet": True},
    "v1": V1 | {"extended_tweet": None, "retweeted_status": V1 | {"id_str": "5", "user": {"id_str": "6"}}},
    "gnip": GNIP
    | {"verb": "share", "long_object": None, "object": GNIP | {"actor": {"id": "id:twitter.com:6"}}},
    "v2 page": {
        "data": [_V2 | {"referenced_tweets": _SHARED}],
        "includes": _INCLUDES | {"tweets": [_ORIGINAL | {"note_tweet": {"text": ESCAPED}}]},
    },
    "v2 of 2026": {
        "data": [_V2 | {"referenced_posts": _SHARED}],
        "includes": _INCLUDES | {"posts": [_ORIGINAL | {"note_post": {"text": ESCAPED}}]},
    },
    "v2 flat": V2_FLAT
    | {"note_tweet": None, "referenced_tweets": [_SHARED[0] | {"text": ESCAPED, "author_id": "6"}]},
    "snscrape": SNSCRAPE
    | {"rawContent": CUT, "retweetedTweet": {"content": ESCAPED, "user": {"id": 6, "username": "bo"}}},
    "graphql": GRAPHQL | {"legacy": GRAPHQL["legacy"] | {"retweeted_status_result": _SHARED_RESULT}},
    "connect": CONNECT | {"Retweet": True, "RetweetedStatus": {"User": {"Id": 6}}},
}

DID = "did:plc:madeup"


def jetstream_v1(number, **changes):
    record = {"text": f"sky {number}", "createdAt": "1999-01-01T00:00:00Z", "langs": ["en-GB"]}
    commit = {
        "operation": "create",
        "collection": "app.bsky.feed.post",
        "rkey": f"k{number}",
        "record": record,
    }
    return {"did": DID, "time_us": EPOCH_MS * 1000 + number, "kind": "commit", "commit": commit | changes}


def jetstream_v2(number, **changes):
    head = {"$type": "network.bsky.jetstream.subscribeEvents#commit", "did": DID, "seq": number}
    time = {"time": f"2022-03-05T06:07:08.{number:06}Z"}
    return {"$type": "message", "payload": head | time | jetstream_v1(number, **changes)["commit"]}


def toot(content, **changes):
    account = {"acct": "ana", "url": "https://one.example/@ana"}
    return {
        "uri": "https://one.example/1",
        "created_at": ISO,
        "account": account,
        "content": content,
    } | changes
