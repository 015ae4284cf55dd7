import json
import os
import threading
from collections import defaultdict

import polars as pl

from mumd.consumers.collectors.bluesky import Jetstream
from mumd.consumers.collectors.collection import collect
from mumd.consumers.files.source import FileSource
from mumd.records import AccountChange, Deletion, HandleChange
from mumd.settings.collect import BlueskySettings, CollectSettings
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import BrokerSettings
from tests.consumers.collectors import services
from tests.consumers.kafka.output import read_topic
from tests.consumers.samples import DID, jetstream_v2
from tests.helpers import mumd, write_lines

TWEET = {"created_at": "Wed Oct 10 20:19:24 +0000 2018", "user": {"id_str": "12", "screen_name": "Ann"}}
RETWEETED = {"id_str": "3", "text": "Shared", "user": {"id_str": "13"}}
EDITED = {"id": "9", "author_id": "12", "text": "Edited", "lang": "en", "edit_history_tweet_ids": ["8", "9"]}
ARCHIVE = [
    {**TWEET, "id_str": "1050118621198921728", "lang": "en", "text": "Fish &amp;amp; chips\n\u2028🐟"},
    {**TWEET, "id_str": "1050118621198921729", "lang": "fr", "text": "Poisson"},
    {**TWEET, "id_str": "1050118621198921730", "lang": "en", "text": "RT", "retweeted_status": RETWEETED},
    {"data": EDITED},
    *[{"user": "bob", "lang": "en", "text": "No id and no time"}] * 2,
    {"user_delete": {"id_str": "did:plc:gone"}},
    {"did": DID, "time_us": 2 * 10**15, "kind": "account", "account": {"active": True}},
    {"did": DID, "time_us": 10**15, "kind": "identity", "identity": {"handle": "ann.example"}},
    {"delete": {"status": {"id_str": "7", "user_id_str": "12"}}},
]
COMPACTED = {"cleanup.policy": "compact"}


def test_a_published_archive_arrives_as_replay_reads_it(broker, follow, tmp_path):
    path, english = tmp_path / "tweets.jsonl", InputSettings(lang=["en"])
    path.write_text("".join(f"{json.dumps(record)}\n" for record in ARCHIVE) + "{broken\n")
    topic = broker.create_topic(configs=COMPACTED)
    result = mumd("publish", path, "--kafka", broker.address, "--topic", topic)
    assert "Sent 6 posts and 4 notices" in result.stdout and "Left out: 1" in result.stderr
    assert len({record.key for record in read_topic(broker, topic)}) == 10  # so compaction removes none

    follower = follow(topic, inputs=english)
    follower.until(lambda: follower.notices.total() == 4)
    expected = pl.concat(batch.posts for batch in FileSource([path], english).batches(lambda _: {}))
    assert expected.select("native", "occurrence", "edits", "original").rows()[1:] == [
        (True, None, None, "13"),
        (True, None, "9", None),
        (None, 0, None, None),
        (None, 1, None, None),
    ]
    assert follower.posts.rows() == expected.rows()
    assert follower.changes == [
        AccountChange("did:plc:gone", "deleted", row=5),
        AccountChange(DID, "any", lifted=True, time=2e9, row=5),
        HandleChange(DID, "ann.example", 1e9),
        Deletion("7", "12"),
    ]


def test_publish_fits_a_small_size_limit_and_leaves_out_only_what_exceeds_it(broker, tmp_path):
    topic = broker.create_topic(configs={"max.message.bytes": "3000"})
    texts = [os.urandom(5000 if number == 7 else 50).hex() for number in range(500)]
    rows = [{"id": f"p{number}", "user": "ann", "text": text} for number, text in enumerate(texts)]
    result = mumd(
        "publish", write_lines(tmp_path / "p.jsonl", rows), "--kafka", broker.address, "--topic", topic
    )
    assert "Sent 499 posts" in result.stdout and "1 too_large_for_kafka" in result.stderr
    assert [record.key for record in read_topic(broker, topic)] == [b"p%d" % n for n in range(500) if n != 7]


def test_collected_deletes_follow_their_posts_into_a_compacted_topic(broker, follow, monkeypatch):
    def event(number):
        deletion = {"operation": "delete", "record": None, "rkey": f"k{number - 20}"}
        return jetstream_v2(number, **deletion if number > 20 else {}) if number < 41 else {"odd": number}

    monkeypatch.setattr(services, "jetstream_v2", event)
    topic = broker.create_topic(6, configs=COMPACTED)
    with services.Jetstream(41) as server:
        feed = Jetstream(BlueskySettings(jetstream=server.address + services.V2_PATH))
        to = BrokerSettings(kafka=broker.address, topic=[topic])
        assert collect(feed, CollectSettings(stop_after=41), to, InputSettings(), threading.Event()) == 41
    operations = defaultdict(list)
    for record in read_topic(broker, topic):
        if payload := json.loads(record.value).get("payload"):
            operations[record.partition, payload["rkey"]].append(payload["operation"])
    assert list(operations.values()) == [["create", "delete"]] * 20
    assert len({partition for partition, _ in operations}) > 1
