"""The same made-up posts under many tools' names. A template says what each column or field holds."""

# ruff: noqa: E501 (a template reads best on one line)

import csv
import io
import json
import random
from datetime import UTC, datetime, timedelta

import pytest

from mumd.errors import MumdError
from tests.consumers.reading import lines, messages, read

WORDS = [
    "river",
    "bridge",
    "bakery",
    "council",
    "votes",
    "rain",
    "market",
    "school",
    "ferry",
    "tonight",
    "opens",
    "again",
]


def posts(count):
    draw = random.Random(1)
    for n in range(count):
        time = datetime(2024, 1, 15, 9, 30, 17, tzinfo=UTC) + timedelta(hours=31 * n, seconds=7 * n)
        author, post = (
            n % max(2, count // 4),
            (int(time.timestamp()) * 1000 - 1_288_834_974_657 << 22) + 17 * n + 1,
        )
        handle, text = f"writer_{author}", " ".join(draw.sample(WORDS, 7))
        yield {
            "n": n + 1, "id": post, "uid": 4100 + author, "handle": handle, "name": "Sam Lee", "text": text,
            "other": " ".join(draw.sample(WORDS, 9)), "bio": f"I write about the town and street {author} daily",
            "time": time, "iso": time.isoformat(), "epoch": int(time.timestamp()),
            "utc": f"{time:%F %T}", "day": f"{time:%F}", "clock": f"{time:%T}",
            "local": f"{time + timedelta(hours=2):%FT%T}", "joined": f"201{author % 9}-03-04 05:06:07",
            "now": f"2025-03-01 12:00:{n % 60:02}", "url": f"https://x.example/{handle}/status/{post}",
            "key": f"3k{n:04}x", "cut": text[:12] + "…", "bytes": text.encode(),
        }  # fmt: skip


def filled(template, post):
    if isinstance(template, dict):
        return {key: filled(value, post) for key, value in template.items()}
    if isinstance(template, list):
        return [filled(value, post) for value in template]
    return template.format(**post) if isinstance(template, str) else template


def table(columns, count):
    text = io.StringIO()
    pairs = [column.partition("=")[::2] for column in columns.split("|")]
    rows = ([filled(cell, post) for _, cell in pairs] for post in posts(count))
    csv.writer(text).writerows([[name for name, _ in pairs], *rows])
    return text.getvalue()


def check(got, count, user, post_id=None):
    expected = [(filled(user, post), post["time"], post["text"]) for post in posts(count)]
    assert [(post["user"], post["time"], post["text"]) for post in got.posts] == expected
    assert not post_id or got.column("id") == [filled(post_id, post) for post in posts(count)]


HANDLE, UID, ID = "{handle}", "{uid}", "{id}"
TABLES = {
    "selenium": (HANDLE, "Name={name}|Handle=@{handle}|Timestamp={iso}|Verified=False|Content={text}|Comments=3|"
                 "Tweet Link={url}|Tweet ID=tweet_id:{id}"),
    "names swapped": (HANDLE, "screen_name={name}|name={handle}|text={text}|created_at={iso}"),
    "one-word display name": (HANDLE, "username=Sam|user_tag=@{handle}|text={text}|date={iso}"),
    "author only in the link": (HANDLE, "author={name}|text={text}|time={iso}|permalink={url}"),
    "old scweet": (HANDLE, "UserScreenName={name}|UserName=@{handle}|Timestamp={iso}|Text={text}|"
                   "Embedded_text={other}|Tweet URL={url}"),
    "page heading": (HANDLE, "handle={handle}|text=See new posts|tweet_body={text}|date={iso}"),
    "tweet is a link": (HANDLE, "user={handle}|tweet={url}|content={text}|date={iso}"),
    "kaggle": (HANDLE, "user_name={handle}|user_description={bio}|user_created={joined}|user_followers={n}|"
               "date={utc}|text={text}|source=Twitter for a phone of some kind"),
    "account's date": (HANDLE, "screen_name={handle}|created_at={joined}|date={utc}|text={text}"),
    "stream with accounts' dates": (UID, "userid={uid}|usercreatedts={joined}|tweetcreatedts={utc}|"
                                    "extractedts={now}|text={text}|original_tweet_userid=7"),
    "record key as did": (UID, "did={key}|user_did={uid}|user_handle={handle}|text={text}|timestamp={epoch}"),
    "cut and whole": (HANDLE, "user={handle}|text={cut}|tweet_full={text}|date={iso}|tagged_user={key}"),
    "name over the post": (HANDLE, "name={name}|handle={handle}|text={name} 2h|caption={text}|date={iso}"),
    "link confirms the handle": (HANDLE, "screen_name=SAM{n}|username={handle}|text={text}|date={iso}|link={url}"),
    "harvest": (UID, "conversation_id_str=7|created_at={iso}|full_text={text}|id_str={id}|in_reply_to_screen_name=bo|tweet_url={url}|user_id_str={uid}|username={handle}"),
    "queue": (HANDLE, "tweet_id={id}|author_handle={handle}|author_name={name}|tweet_text={text}|tweet_created_at={iso}|priority_reason={other}|inserted_at={now}"),
    "tweepy": (UID, "text={text}|created_at={iso}|user=User(_api=<API at 0x1>, _json={{'id': {uid}, 'name': \"Sam's }}\", 'entities': {{'id': 7}}}}, id={uid})"),
    "twitteR": (HANDLE, "={n}|text={text}|replyToSN=bo|created={utc}|id={id}|replyToUID=7|screenName={handle}"),
    "tcat": (UID, "id={id}|time={epoch}|created_at={utc}|from_user_name={handle}|text={text}|to_user_name=bo|"
             "from_user_id={uid}|from_user_realname={name}|from_user_created_at={joined}"),
    "tags": (UID, "id_str={id}|from_user={handle}|text={text}|created_at={iso}|from_user_id_str={uid}"),
    "4cat": (UID, "id={id}|thread_id=7|timestamp={utc}|unix_timestamp={epoch}|link={url}|body={text}|"
             "author={handle}|author_fullname={name}|author_id={uid}|quote_body={other}|quote_author=bo"),
    "discord": (UID, "AuthorID={uid}|Author=Sam|Date={iso}|Content={text}|Attachments=|Reactions="),
    "telethon": (UID, "channel_id=9|id={n}|sender_id={uid}|message={text}|date={iso}|edit_date={now}"),
    "youtube": (UID, "videoId=v1|channelId=c1|commentId={key}|authorDisplayName={name}|authorChannelId={uid}|"
                "textDisplay={text}|publishedAt={iso}|updatedAt={now}"),
    "crowdtangle": (HANDLE, "Page Name={name}|User Name={handle}|Page Created={joined}|Post Created={utc} UTC|"
                    "Post Created Date={day}|Post Created Time={clock}|Message={text}|Link Text={other}"),
    "apify": (UID, "id={id}|text={text}|createdAt={iso}|author/id={uid}|author/userName={handle}|"
              "author/createdAt={joined}|conversationId=7|quote/text={other}|quote/author/id=7"),
    "collected as it ran": (HANDLE, "timestamp={now}|handle={handle}|text={text}|date={utc}"),
    "created in the database": (HANDLE, "created_at={now}|username={handle}|text={text}|tweet_time={iso}"),
    "only the id has the time": (HANDLE, "tweet_id={id}|username={handle}|text={text}|scraped_at={now}"),
    "unnamed collection time": (HANDLE, "timestamp={now}|username={handle}|text={text}|url={url}"),
    "a day and a moment": (HANDLE, "created_at={day}|timestamp={epoch}|username={handle}|text={text}"),
    "local and exact": (HANDLE, "date={local}|date_unixtime={epoch}|from={handle}|text={text}"),
    "date and clock": (HANDLE, "Post Date={day}|Post Time={clock}|Author={handle}|Post={text}"),
    "quoted": (HANDLE, "username='{handle}'|date='{utc}'|text={text}"),
    "bytes": (HANDLE, "username=b'{handle}'|date=b'{utc}'|text={bytes}"),
    "row number as user id": (HANDLE, "user_id={n}|screen_name={handle}|text={text}|date={iso}"),
    "searched account": (HANDLE, "account=town_hall|author={handle}|text={text}|date={iso}"),
    "cleaned copy": (HANDLE, "user={handle}|clean_text={other}|raw_text={text}|date={iso}"),
    "retweet's text": (HANDLE, "user={handle}|text=RT @bo: {cut}|retweeted_full_text={text}|date={iso}"),
    "JSON in a cell": (UID, 'id={id}|date={iso}|text={text}|author={{"extra": {{"id": 7}}, "id": {uid}, "ok": true}}'),
    "spanish": (HANDLE, "usuario={handle}|fecha={iso}|contenido={text}"),
    "german": (HANDLE, "Nutzer=@{handle}|Zeitpunkt={utc}|Inhalt={text}|Likes={n}"),
    "rtoot": (HANDLE, "acct={handle}|created_at={iso}|content=<p>{text}</p>|visibility=public"),
}  # fmt: skip


@pytest.mark.parametrize("count", [3, 60])
@pytest.mark.parametrize("name", TABLES)
def test_a_tables_values_decide_its_columns(name, count):
    user, columns = TABLES[name]
    check(read(table(columns, count)), count, user)


_AUTHOR = {"id": UID, "name": "{name}", "username": HANDLE, "created_at": "{joined}", "description": "{bio}"}
_FLAT = {"id": ID, "text": "{text}", "createdAt": "{iso}", "author": _AUTHOR}
_V1 = {"id_str": ID, "text": "{text}", "created_at": "{iso}", "user": {"id_str": UID}}
RECORDS = {
    "flat": (UID, ID, _FLAT | {"quoted": {"text": "{other}", "author": {"id": "7"}}, "media": [{"text": "alt"}]}),
    "elasticsearch": (UID, ID, {"_index": "t", "_id": "{key}", "_source": _V1}),
    "envelope": (UID, ID, {"topic": "t", "timestamp": "{now}", "id": "{n}", "value": _FLAT}),
    "reddit": (HANDLE, "{key}", {"kind": "t1", "data": {
        "id": "{key}", "author": HANDLE, "author_flair_text": "{other}", "body": "{text}", "subreddit": "town",
        "body_html": "<div>{text}</div>", "link_title": "{other}", "link_author": "bo", "created_utc": "{epoch}",
        "retrieved_on": "1740830400", "subreddit_id": "t5_1", "approved_by": None}}),
    "youtube": (UID, "{key}", {"id": "{key}", "snippet": {"channelId": "c", "topLevelComment": {"snippet": {
        "textOriginal": "{text}", "textDisplay": "{text}", "authorDisplayName": "{name}",
        "authorChannelId": {"value": UID}, "publishedAt": "{iso}", "updatedAt": "{now}"}}}}),
    "tiktok": (UID, ID, {"id": ID, "desc": "{text}", "createTime": "{epoch}", "music": {"title": "{other}"},
                         "author": {"id": UID, "uniqueId": HANDLE, "nickname": "{name}"}}),
    "instagram": (UID, ID, {"node": {"pk": ID, "caption": {"text": "{text}"}, "taken_at": "{epoch}",
                                     "user": {"pk": UID, "username": HANDLE, "full_name": "{name}"}}}),
    "slack": (UID, None, {"type": "message", "user": UID, "text": "{text}", "ts": "{epoch}.000000",
                          "user_profile": {"real_name": "{name}"}}),
    "vk": (UID, None, {"id": "{n}", "owner_id": "-9", "from_id": UID, "date": "{epoch}", "text": "{text}"}),
    "telethon": (UID, None, {"id": "{n}", "peer_id": {"channel_id": 9}, "date": "{iso}", "message": "{text}",
                             "from_id": {"user_id": UID}, "entities": [{"offset": 1}], "post": False}),
    "nostr": (UID, "{key}", {"id": "{key}", "author": UID, "created_at": "{epoch}", "content": "{text}", "tags": []}),
}  # fmt: skip
WRAPPERS = {
    "lines": lines,
    "page": lambda rows: json.dumps({"status": "ok", "message": "all is well", "result": {"list": rows}}),
    "two lists": lambda rows: json.dumps(
        {"users": [{"name": "bo", "id": 1}], "hits": {"hits": rows}}, indent=1
    ),
    "keyed": lambda rows: json.dumps({"saved": {f"k{n}": row for n, row in enumerate(rows)}}),
    "pages": lambda rows: lines([{"feed": rows[:2], "cursor": "a"}, {"feed": rows[2:]}, {"feed": []}]),
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize("name", RECORDS)
def test_posts_are_found_in_any_json(name, wrapper):
    user, post_id, template = RECORDS[name]
    got = read(WRAPPERS[wrapper]([filled(template, post) for post in posts(12)]))
    check(got, 12, user, post_id)
    assert not got.rejects


def test_a_display_name_is_not_kept_as_a_handle():
    assert read("from_id,from,text\n1,Sam,a\n2,Sam,b\n").column("handle") == [None, None]
    assert read("user_id,username,text\n1,Sam,a\n").column("handle") == ["Sam"]


def test_a_wrapper_may_name_the_author():
    rows = [filled({"text": "{text}", "date": "{iso}"}, post) for post in posts(3)]
    check(read([{"user": "ana", "scraped_at": "2025-01-01", "tweets": rows}]), 3, "ana")
    check(read([{"ana": rows}], field=["user=wrapper.key"]), 3, "ana")


@pytest.mark.parametrize("path", ["said", "rows.said", "inner.said"])
def test_field_reaches_into_a_wrapper_and_joins_two(path):
    rows = [{"who": "ana", "inner": {"said": "body", "head": "title"}}]
    got = read([{"rows": rows}], field=["user=who", f"text=head+{path.replace('rows', 'rows.inner')}"])
    assert got.texts == ["title\n\nbody"]


@pytest.mark.parametrize(
    ("columns", "flags"),
    [
        ("user={handle}|question_text={text}|answer_text={other}", "--field text=question_text or --field text=answer_text"),
        ("user={handle}|Frage={text}|Die Antwort={other}", "--field text=Frage or --field 'text=Die Antwort'"),
        ("sender={handle}|creator={key}|text={text}", "--field user=sender or --field user=creator"),
        ("user={handle}|text={text}|start_date={iso}|end_date=20{n:02}-01-01 10:00:01", "--field time=start_date or"),
    ],
)  # fmt: skip
def test_where_two_readings_remain_the_flags_are_named(columns, flags):
    with pytest.raises(MumdError, match=flags):
        read(table(columns, 40))


def test_a_list_of_accounts_is_not_taken_for_posts():
    with pytest.raises(MumdError, match="has no text"):
        read(table("screen_name={handle}|description={other}|status=active|created_at={joined}", 20))


def test_a_collection_time_alone_leaves_posts_undated():
    assert read(table("user={handle}|text={text}|collected_at={now}", 3)).column("time") == [None] * 3


def test_a_stream_keeps_the_roles_that_its_first_messages_showed():
    rows = [filled({"username": "{name}", "author": HANDLE, "text": "{text}"}, post) for post in posts(9)]
    later = {"username": "mononym", "author": "bo", "text": "hello"}
    assert messages(rows, [later]).column("user")[-2:] == ["writer_0", "bo"]


@pytest.mark.parametrize(
    ("cells", "texts"),
    [
        (["a &amp; b", "plain"], ["a & b", "plain"]),
        (["it&#39;s &quot;so&quot; &amp;quot;"], ['it\'s "so" &quot;']),
        (["write &amp; for it", "Tom & Jerry"], None),
        (["b'day is near'", "plain", "more"], None),
        ([r"C:\new\x41 <U+41> <b>", r"caf\xc3\xa9"], None),
        ([r"b'it\'s \xf0\x9f\x8c\x8a &amp;\\n'", r"u'caf\xe9 \ud83c\udf0a'"], ["it's 🌊 &\\n", "café 🌊"]),
        (["<ed><U+00A0><U+00BC><ed><U+00BC><U+008A> <f0><9f><8c><8a> <U+00E9>"], ["🌊 🌊 é"]),
        (["<p>1 &amp;lt; 2</p><blockquote>theirs</blockquote><p>mine</p>"], ["1 &lt; 2 mine"]),
    ],
)
def test_only_what_was_escaped_is_unescaped(cells, texts):
    assert read("author\ttext\n" + "".join(f"ana\t{cell}\n" for cell in cells)).texts == (texts or cells)


def test_placeholders_and_private_rows_are_not_posts():
    rows = "[deleted],,kept words,\nana,,[ Removed by Reddit ],\nNone,,words,\nana,,secret,direct\n"
    got = read("author,title,selftext,visibility\nana,The title stays,[removed],\n" + rows)
    assert (got.texts, got.skipped) == (["The title stays"], {"deleted": 2, "not_public": 1})
    assert got.rejects == [("no_author", 5)]
