import json
import zipfile
from pathlib import Path

import pytest

from mumd.errors import MumdError
from mumd.records import AccountChange, Deletion
from tests.consumers import samples
from tests.consumers.reading import CheckpointWriter, lines, messages, read, write
from tests.consumers.samples import CTIME, DID, POST, POSTS, RETWEETS, TIME, V1, toot


@pytest.mark.parametrize("name", POSTS)
def test_each_format_gives_the_whole_post_with_its_language_and_place(name):
    assert read([POSTS[name]], lang=["es"], place=["bogota"], retweets="skip").posts == [POST]


@pytest.mark.parametrize("name", [name for name in POSTS if name.endswith(("edited", "2026"))])
def test_an_edit_also_has_its_own_id(name):
    assert read([POSTS[name]]).column("edits") == ["7"]


@pytest.mark.parametrize("name", RETWEETS)
def test_a_retweet_scores_the_original_for_the_retweeter_unless_skipped(name):
    got = read([RETWEETS[name]])
    assert (got.posts, got.column("original")) == ([POST], [None if name == "plain" else "6"])
    assert read([RETWEETS[name], V1], retweets="skip").skipped == {"retweet": 1}


@pytest.mark.parametrize("plain_posts", [0, 200])
def test_formats_may_be_mixed_and_keep_their_order(plain_posts):
    plain = [samples.PLAIN | {"text": f"plain {number}"} for number in range(plain_posts)]
    other = {"Author": "bo", "Body": "other names", "Created": samples.ISO}
    got = messages([*plain[:1], *POSTS.values(), b"{broken", other, *plain[1:]])
    middle = got.posts[len(plain[:1]) :][: len(POSTS) + 1]
    assert middle == [POST] * len(POSTS) + [
        {"id": None, "user": "bo", "handle": None, "time": TIME, "text": "other names"}
    ]
    assert len(got.posts) == plain_posts + len(POSTS) + 1
    assert got.rejects == [("invalid_json", len(POSTS) + len(plain[:1]))]


@pytest.mark.parametrize("sample", [V1, samples.PLAIN | {"note": 'a } and a \\" and a {\\'}])
@pytest.mark.parametrize(
    "layout",
    [
        json.dumps,
        lambda posts: json.dumps(posts, indent=2),
        lambda posts: "".join(map(json.dumps, posts)),
        lambda posts: "\n".join(json.dumps(post, indent=2) for post in posts),
        lambda posts: "\n".join(json.dumps([post]) for post in posts),
        lambda posts: json.dumps({"tweets": posts}, indent=1),
        lambda posts: "\r\n\r\n".join(map(json.dumps, posts)).encode("utf-16"),
        lambda posts: "".join(json.dumps(post) + ",\n" for post in posts).encode("utf-8-sig"),
    ],
)
def test_json_is_read_however_it_is_laid_out(sample, layout):
    got = read(layout([sample] * 3))
    assert (got.posts, got.rejects) == ([POST] * 3, [])


def test_a_bad_member_of_a_page_is_rejected_and_the_others_are_read():
    got = read([{"statuses": [V1, {"id": 1}, V1]}])
    assert (got.posts, got.rejects) == ([POST] * 2, [("no_text", 1)])


def test_the_json_that_pandas_writes_is_read():
    by_column = {"user": {"0": "ana", "1": "bo"}, "text": {"0": "one", "1": "two"}}
    split = {"columns": ["user", "text"], "index": [0, 1], "data": [["ana", "one"], ["bo", "two"]]}
    assert read([by_column, split]).texts == ["one", "two"] * 2


def test_notices_are_counted_by_kind_and_deletions_are_passed_on():
    got = read(
        [
            {"delete": {"status": {"id": 1.1e18, "id_str": "11", "user_id": 2}}},
            {"delete": {"favorite": {"tweet_id": 12}}},
            {"limit": {"track": 3}},
            {"scrub_geo": {"user_id": 1}},
            {"user_delete": {"id": 13}},
            {"errors": [{"title": "operational-disconnect"}]},
            {"meta": {"result_count": 0}},
            {"id": "14", "action": "delete", "reason": "deleted"},
            {"data": {"delete": {"tweet": {"id": "15", "author_id": "1"}}}},
            {"verb": "delete", "object": {"id": "tag:search.twitter.com,2005:16"}},
            {"_type": "snscrape.modules.twitter.Tombstone", "id": 17, "text": "gone"},
            {"did": DID, "time_us": 1, "kind": "account", "account": {"active": False, "status": "deleted"}},
            {"did": DID, "time_us": 1, "kind": "account", "account": {"status": "deactivated"}},
        ]
    )
    assert (got.posts, got.rejects) == ([], [])
    deletions = [Deletion("11", "2"), Deletion("14"), Deletion("15", "1"), Deletion("16")]
    assert [change for change in got.changes if isinstance(change, Deletion)] == deletions
    assert [change.user for change in got.changes if change[1:2] == ("deleted",)] == ["13", DID]
    singles = ["delete_other", "limit", "scrub_geo", "error", "empty_page", "unavailable", "account"]
    assert got.notices == {"delete": 4, "user_delete": 2} | dict.fromkeys(singles, 1)


@pytest.mark.parametrize("event", [samples.jetstream_v1, samples.jetstream_v2])
def test_jetstream_posts_have_the_servers_time_and_the_id_that_their_deletion_names(event):
    like = event(2, collection="app.bsky.feed.like", record={})
    got = read([event(1), like, event(1, operation="delete", record=None)], lang=["en"])
    uri = f"at://{DID}/app.bsky.feed.post/k1"
    assert got.posts == [{"id": uri, "user": DID, "handle": None, "time": TIME, "text": "sky 1"}]
    assert ([change.post for change in got.changes], got.notices) == ([uri], {"like": 1, "delete": 1})


def test_mastodon_html_becomes_text_and_only_public_posts_count():
    html = '<p>one<br/>two &amp; <a href="x">#<span>three</span></a></p><p>four</p>'
    hidden = [toot("secret", visibility=level) for level in ("private", "direct")]
    got = read([toot(html), toot("", reblog=toot("boosted")), *hidden, toot("", reblog=hidden[0])])
    assert got.texts == ["one two & #three four", "boosted"]
    assert got.skipped == {"not_public": 3}


def test_namesakes_on_two_mastodon_servers_are_two_users():
    other = toot("b", account={"acct": "ana", "url": "https://two.example/@ana"})
    assert read([toot("a"), other]).column("user") == ["ana@one.example", "ana@two.example"]


def test_one_person_has_one_id_at_home_abroad_and_in_an_outbox():
    url, public = "https://web.one.example/@ana", ["https://www.w3.org/ns/activitystreams#Public"]
    note = {"id": "n", "summary": "floods", "content": "<p>c</p>"}
    activity = {"type": "Create", "actor": "https://web.one.example/users/ana", "cc": public, "object": note}
    seen = [toot("a", account={"acct": acct, "url": url}) for acct in ("ana", "ana@one.example")]
    got = read([*seen, {"orderedItems": [activity, activity | {"cc": []}]}])
    assert (got.column("user"), got.skipped) == (["ana@web.one.example"] * 3, {"not_public": 1})
    assert got.texts[-1] == "floods c"


def test_a_content_warning_is_the_authors_words_and_a_quotation_is_not():
    html = '<p class="quote-inline">RE: link</p><blockquote><p>theirs</p></blockquote><p>mine</p>'
    assert read([toot(html, spoiler_text="politics")]).texts == ["politics mine"]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_capture_of_server_sent_events_is_read_as_it_grows(end):
    events = [
        ("update", toot("one")),
        ("delete", 12),
        ("notification", {"status": toot("dm")}),
        ("update", toot("two")),
    ]
    content = ":)\n\n" + "".join(
        f"event: {kind}\ndata: {json.dumps(data)}\n\n:thump\n" for kind, data in events
    )
    writer, content = CheckpointWriter(), content.replace("\n", end)
    first, second = writer.read(write(content[:-40])), writer.read(write(content))
    assert (first.texts, second.texts, first.notices) == (["one"], ["two"], {"delete": 1, "other": 1})
    assert ([reason for reason, _ in first.rejects], second.rejects) == (["cut_short"], [])


def test_a_bluesky_feed_credits_a_repost_to_who_shared_it_and_leaves_out_what_is_answered():
    def view(who, text, time=samples.ISO):
        record = {"text": text, "createdAt": time}
        uri = f"at://did:plc:{who}/app.bsky.feed.post/{text}"
        return {"uri": uri, "author": {"did": f"did:plc:{who}"}, "record": record, "indexedAt": samples.ISO}

    reply = {"post": view("a", "one", "2099-01-01T00:00:00Z"), "reply": {"parent": view("b", "theirs")}}
    repost = {"post": view("b", "two"), "reason": {"by": {"did": "did:plc:a"}, "indexedAt": samples.ISO}}
    listed = {"uri": "at://did:plc:a/app.bsky.feed.post/3", "value": view("a", "three")["record"]}
    got = read([{"feed": [reply, repost]}, {"records": [listed]}])
    assert [(post["user"], post["time"]) for post in got.posts] == [("did:plc:a", TIME)] * 3
    assert (got.texts, got.column("original")) == (["one", "two", "three"], [None, "did:plc:b", None])


@pytest.mark.parametrize("lifted", [False, True])
@pytest.mark.parametrize(
    ("verb", "status"), [("delete", "deleted"), ("protect", "protected"), ("suspend", "suspended")]
)
def test_notices_about_accounts_keep_their_place_among_the_posts(verb, status, lifted):
    kind = f"user_{'un' * lifted}{verb}"
    v1 = {kind: {"id": 7, "timestamp_ms": str(samples.EPOCH_MS)}}
    v2 = {"data": {kind: {"user": {"id": "7"}, "event_at": samples.ISO}}}
    gnip = {"verb": kind, "object": {"id": "tag:search.twitter.com,2005:7"}, "timestampMs": samples.ISO}
    got = read([v1, V1, v2, V1, gnip])
    assert got.changes == [AccountChange("7", status, lifted, TIME.timestamp(), row) for row in range(3)]
    assert got.notices == {kind: 3}


def test_field_and_format_override_recognition():
    got = read([V1, {"delete": {"status": {"id": 1}}}], field=["user=user.screen_name"])
    assert (got.posts, got.changes) == ([POST | {"user": "ana", "handle": None}], [Deletion("1")])
    with pytest.raises(MumdError, match="is not mastodon"):
        read([V1], format="mastodon")
    with pytest.raises(MumdError, match="one of bluesky, csv, gnip"):
        read([V1], format="yaml")


def test_plain_text_is_passed_as_it_is_and_odd_values_are_not_made_up():
    got = read(
        b'{"user": "a", "text": "x &amp; y", "id": 12345678901234567891}\n'
        b'{"user": "a", "text": "cut \\ud83d", "time": "soon"}\n'
        b'{"user": "a", "text": "\\ude00 start", "id": NaN}\n'
        b'{"user": "a", "text": ["list"]}\n'
        b'{"user": 9.06e17, "text": "rounded"}\n'
        b'{"user": "a", "text": "\xff"}\n'
        b"7\n"
    )
    assert got.texts == ["x &amp; y", "cut \ufffd", "\ufffd start"]
    assert got.column("id") == ["12345678901234567891", None, None]
    assert got.column("time") == [None] * 3
    assert got.rejects == [("no_text", 4), ("ruined_id", 5), ("bad_encoding", 6), ("not_an_object", 7)]


LONG = "A long thought & more of it, " * 12


def archive(account=True):
    def script(name, entries):
        return f"window.YTD.{name}.part0 = {json.dumps(entries, indent=2)}"

    def entry(number, text, **more):
        return {"tweet": {"id_str": number, "created_at": CTIME, "full_text": text, **more}}

    cut = "@bo " + LONG.replace("&", "&amp;")[:270] + "… https://t.co/x"
    edit = entry("3", "mended", edit_info={"edit": {"initialTweetId": "2"}})
    note = {"noteTweet": {"createdAt": samples.ISO, "core": {"text": LONG}}}
    owner = {"account": {"accountId": "42", "username": "ana"}}
    return {
        "data/tweets.js": script("tweets", [entry("1", cut), entry("2", "same second")]),
        "data/tweets-part1.js": script("tweets", [edit]),
        "data/note-tweet.js": script("note_tweet", [note]),
        "data/direct-messages.js": lines([{"user": "bo", "text": "private"}]).decode(),
        "assets/export.csv": "user,text\nbo,private\n",
    } | ({"data/account.js": script("account", [owner])} if account else {})


@pytest.mark.parametrize("zipped", [False, True])
def test_an_archive_gives_its_owners_whole_posts_and_nothing_private(zipped):
    with zipfile.ZipFile("mine.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for name, content in archive().items():
            file.writestr(name, content)
            write(content, f"mine/{name}")
    writer = CheckpointWriter()
    got = writer.read("mine.zip" if zipped else "mine")
    assert sorted(zip(got.column("id"), got.texts, strict=True)) == [
        ("1", f"@bo {LONG}"),
        ("2", "mended"),
        ("2", "same second"),
    ]
    assert {(post["user"], post["handle"], post["time"]) for post in got.posts} == {("42", "ana", TIME)}
    assert writer.read("mine", "mine.zip", "mine/data/tweets.js").posts == []


def test_an_archive_without_an_account_asks_for_the_user():
    for name, content in archive(account=False).items():
        write(content, f"mine/{name}")
    with pytest.raises(MumdError, match="--user"):
        CheckpointWriter().read(Path("mine"))
    assert CheckpointWriter().read("mine", user="me").column("user") == ["me"] * 3


def test_filters_count_what_they_leave_out_by_reason():
    post = samples.PLAIN
    got = read(
        [
            post,
            post | {"text": "RT @bo: " + post["text"]},
            post | {"lang": "est"},
            post | {"lang": None},
            post | {"place": "Bogotana"},
            post | {"time": None},
            post | {"time": "2022-03-04T23:59:59Z"},
            post | {"time": "2022-03-06T00:00:00Z"},
            post | {"text": "ñ" * 9},
        ],
        retweets="skip",
        lang=["en,ES"],
        place=["BOGOTÁ", "St. (X"],
        since="2022-03-05",
        until="2022-03-05T19:00-05:00",
        min_chars=10,
    )
    reasons = ["retweet", "other_place", "no_time", "before_since", "after_until", "too_short"]
    assert (got.posts, got.skipped) == ([POST], dict.fromkeys(reasons, 1) | {"other_language": 2})
