import json
from collections import Counter

import polars as pl
import pytest

from mumd.errors import MumdError, Unavailable
from mumd.settings.kafka import BrokerSettings
from mumd.sinks.output_topic import OutputTopic
from tests.consumers.kafka.conftest import broker, topic, warm_state  # noqa: F401
from tests.consumers.kafka.output import audit_output, read_topic
from tests.consumers.kafka.worker import lines_of, worker
from tests.helpers import flags, mumd, post_counts, wait_until

# ruff: noqa: F811 - the fixtures are imported

SCORED = pl.DataFrame(
    {
        "id": ["1", None],
        "user": ["añn", "bob"],
        "time": [1539202764.25, float("nan")],
        "topic": [4, 0],
        "topic_2": [17, -1],
        "topic_3": [-1, -1],
        "weight": pl.Series([0.7, 1], dtype=pl.Float32),
        "weight_2": pl.Series([0.3, 0], dtype=pl.Float32),
        "weight_3": pl.Series([0, 0], dtype=pl.Float32),
        "story": [52, -1],
        "epoch": [3, 3],
    }
)


def test_a_message_has_the_documented_fields(broker, topic):
    sink = OutputTopic(BrokerSettings(kafka=broker.address), topic)
    sink.send(SCORED)
    sink.close()
    topics = [{"id": 4, "weight": 0.7}, {"id": 17, "weight": 0.3}], [{"id": 0, "weight": 1}]
    assert {record.key.decode(): json.loads(record.value) for record in read_topic(broker, topic)} == {
        "añn": {
            "id": "1",
            "user": "añn",
            "time": "2018-10-10T20:19:24.250Z",
            "topics": topics[0],
            "story": 52,
            "epoch": 3,
        },
        "bob": {"id": None, "user": "bob", "time": None, "topics": topics[1], "story": None, "epoch": 3},
    }


def test_a_topic_that_refuses_messages_stops_the_worker_and_loses_none(broker):
    sink = OutputTopic(
        BrokerSettings(kafka=broker.address), broker.create_topic(configs={"max.message.bytes": "80"})
    )
    with pytest.raises(MumdError, match=r"raise max\.message\.bytes"):
        sink.send(SCORED)
    sink.close()


def test_counted_posts_arrive_after_a_failed_send_and_a_tombstone_follows_a_forgotten_users(
    broker, topic, posts, warm_state, monkeypatch
):
    output, sent, send = broker.create_topic(3), posts.head(300), OutputTopic.send
    forgotten, wordless = sent["user"][0], b'{"id": "none", "user": "quiet", "text": "..."}'
    broker.send(topic, [*lines_of(sent), wordless, *lines_of(sent.head(50))])

    def fail(*_):
        raise Unavailable("The broker is away.")

    monkeypatch.setattr(OutputTopic, "send", fail)
    with worker(warm_state, broker, topic, output_topic=output):
        wait_until(lambda: post_counts(warm_state))
    assert read_topic(broker, output) == []

    monkeypatch.setattr(OutputTopic, "send", send)
    with worker(warm_state, broker, topic, output_topic=output, until_read=351):
        pass
    messages = [json.loads(record.value) for record in read_topic(broker, output)]
    assert Counter(message["user"] for message in messages) == post_counts(warm_state)
    assert sorted(message["id"] for message in messages) == sorted(sent["id"].cast(pl.String))
    assert all(sum(part["weight"] for part in message["topics"]) > 0.5 for message in messages)

    mumd("forget", forgotten, *flags(warm_state))
    broker.send(topic, lines_of(posts.slice(300).filter(user=forgotten).head(1)))
    with worker(warm_state, broker, topic, output_topic=output, until_read=352):
        pass
    theirs = [record for record in read_topic(broker, output) if record.key == forgotten.encode()]
    assert all(record.value for record in theirs[: len(sent.filter(user=forgotten))])
    assert not any(record.value for record in theirs[len(sent.filter(user=forgotten)) :])
    assert len({record.partition for record in theirs}) == 1
    seconds = pl.col("time").str.to_datetime(time_zone="UTC").dt.epoch("ms") / 1000
    assert audit_output(broker, output, sent.select("id", "user", seconds).rows(), [forgotten]) == 0
