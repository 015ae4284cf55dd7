import json

import polars as pl

from mumd.consumers.files.source import FileSource
from mumd.settings.inputs import InputSettings
from tests.helpers import mumd

TWEET = {"created_at": "Wed Oct 10 20:19:24 +0000 2018", "user": {"id_str": "12", "screen_name": "Ann"}}
ARCHIVE = [
    {**TWEET, "id_str": "1050118621198921728", "lang": "en", "text": "Fish &amp;amp; chips\n\u2028🐟"},
    {**TWEET, "id_str": "1050118621198921729", "lang": "fr", "text": "Poisson"},
    {"user": "bob", "lang": "en", "text": "No id and no time"},
    {"delete": {"status": {"id_str": "7"}}},
    {"user_delete": {"id_str": "did:plc:gone"}},
]


def test_a_published_archive_arrives_as_replay_reads_it(broker, topic, follow, tmp_path):
    path, english = tmp_path / "tweets.jsonl", InputSettings(lang=["en"])
    path.write_text("".join(f"{json.dumps(record)}\n" for record in ARCHIVE) + "{broken\n")
    result = mumd("publish", path, "--kafka", broker.address, "--topic", topic, "--speed", 10)
    assert "Sent 3 posts" in result.stdout and "Left out: 1" in result.stderr

    follower = follow(topic, inputs=english)
    batches = follower.until(lambda: follower.notices.total() == 2).batches
    expected = pl.concat(batch.posts for batch in FileSource([path], english).batches(lambda _: {}))
    assert len(expected) == 2
    assert pl.concat(batch.posts for batch in batches).equals(expected)
    assert [name for b in batches for name in (*b.deleted_posts, *b.deleted_users)] == ["7", "did:plc:gone"]
