from contextlib import closing

import pytest
from kafka import KafkaConsumer, TopicPartition

from mumd.errors import Unavailable
from tests.consumers.kafka.follower import posts


def test_all_four_compressions_are_read_in_order(broker, topic, follow):
    for index, codec in enumerate([None, "gzip", "snappy", "lz4", "zstd"]):
        broker.send(topic, posts(range(index * 300, index * 300 + 300)), compression_type=codec)
    follower = follow(topic, batch_size=128)
    assert follower.read(1500) == list(range(1500))
    assert max(len(batch.posts) for batch in follower.batches) == 128


def test_every_partition_of_several_topics_is_read(broker, follow):
    first, second = broker.create_topic(3), broker.create_topic(2)
    broker.send(first, posts(range(100)))
    broker.send(second, posts(range(100, 200)))
    follower = follow(first, second)
    assert sorted(follower.read(200)) == list(range(200))
    assert len(follower.claimed) == 5


def test_only_committed_transactions_are_read_and_their_markers_are_passed(broker, topic, follow):
    with broker.producer(transactional_id=topic) as producer:
        producer.init_transactions()
        for start, end in [(0, producer.commit_transaction), (3, producer.abort_transaction)] * 2:
            producer.begin_transaction()
            for value in posts(range(start, start + 3)):
                producer.send(topic, value)
            producer.flush()
            end()
    follower = follow(topic)
    follower.until(lambda: follower.stored.get(f"kafka:{topic}:0", "").endswith("@16"))
    assert follower.ids == [0, 1, 2, 0, 1, 2]
    assert follower.batches[-1].lag == 0


def test_a_null_value_deletes_the_keyed_post(broker, topic, follow):
    with broker.producer() as producer:
        producer.send(topic, None, key=b"41")
        producer.send(topic, None, key=b"")
        producer.send(topic, *posts([42]), key=b"42", headers=[("trace", b"\xff")])
    follower = follow(topic)
    assert follower.read(1) == [42]
    assert [post for batch in follower.batches for post in batch.deleted_posts] == ["41"]
    assert [reject.line for reject in follower.rejects] == [1]


def test_unreadable_messages_are_located_and_copied_whole_to_the_dead_letters(broker, follow):
    topic, dead = broker.create_topic(2), broker.create_topic()
    junk = b"\xff{" * 5000
    broker.send(topic, posts([0, 1]), partition=0)
    broker.send(topic, [*posts([2]), junk, *posts([3])], partition=1)
    follower = follow(topic, dead_letter_topic=dead)
    assert sorted(follower.read(4)) == [0, 1, 2, 3]
    assert [(reject.source, reject.line) for reject in follower.rejects] == [(f"{topic}:1", 1)]
    with closing(
        KafkaConsumer(dead, bootstrap_servers=broker.address, auto_offset_reset="earliest")
    ) as reader:
        letter = next(reader)
    assert letter.value == junk
    assert dict(letter.headers)["mumd.offset"] == b"1"


def test_a_message_too_large_for_the_dead_letters_does_not_block_its_partition(broker, topic, follow):
    broker.send(topic, [b"x" * 2_000_000, *posts([1])], compression_type="zstd", max_request_size=3_000_000)
    follower = follow(topic, dead_letter_topic=broker.create_topic())
    assert follower.read(1) == [1]
    assert len(follower.rejects) == 1


def test_a_missing_topic_is_named_and_not_created(broker, follow):
    follower = follow("mistyped")
    for _ in range(3):
        with pytest.raises(Unavailable, match="no topic mistyped"):
            follower.read(1)
        follower.restart()
    with broker.admin() as admin:
        assert "mistyped" not in admin.list_topics()


def test_kafkas_offsets_follow_the_commits_and_are_never_trusted(broker, topic, follow):
    def mirrored():
        with closing(KafkaConsumer(bootstrap_servers=broker.address, group_id=topic)) as monitor:
            return monitor.committed(TopicPartition(topic, 0))

    broker.send(topic, posts(range(30)))
    first = follow(topic, batch_size=10)
    first.read(10)
    first.until(lambda: mirrored() == len(first.ids))
    first.read(30)
    first.close()
    assert mirrored() == 30

    first.stored.clear()
    assert follow(topic).read(30) == list(range(30))
