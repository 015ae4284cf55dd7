from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from kafka import KafkaConsumer, TopicPartition

from mumd.consumers.kafka import unreadable
from mumd.errors import MumdError, Unavailable
from mumd.records import Deletion
from tests.consumers.kafka.follower import posts
from tests.helpers import wait_until

NOW = datetime.now(UTC)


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


def test_a_batch_says_how_many_messages_and_posts_each_partition_gave(broker, follow):
    topic = broker.create_topic(2)
    broker.send(topic, [b"junk", *posts([0, 1])], partition=0)
    broker.send(topic, posts([2]), partition=1)
    follower = follow(topic)
    follower.read(3)
    batch = follower.batches[-1]
    sizes = {update.key[-1]: size for update, size in zip(batch.offsets, batch.sizes, strict=True)}
    assert sizes == {"0": (3, 2), "1": (1, 1)}


def test_equal_messages_without_id_or_time_are_separate_posts_but_the_same_when_read_again(
    broker, topic, follow
):
    broker.send(topic, [b'{"user": "ann", "text": "hello"}'] * 3)
    seen = []
    for batch_size in (1, 100):
        follower = follow(topic, batch_size=batch_size)
        follower.until(lambda: follower.claimed and follower.offset(topic) == 3).close()  # noqa: B023
        seen.append(follower.posts["occurrence"].to_list())
        follower.stored.clear()
    assert seen[0] == seen[1] and len(set(seen[0])) == 3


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
        producer.send(topic, None, key=b'{"schema": {"type": "struct"}, "payload": {"Id": 40}}')
        producer.send(topic, *posts([42]), key=b"42", headers=[("trace", b"\xff")])
    follower = follow(topic)
    assert follower.read(1) == [42]
    assert follower.changes == [Deletion("41"), Deletion("40")]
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


def test_a_topic_deleted_under_a_worker_is_not_created_again(broker, topic, follow):
    follower = follow(topic)
    follower.until(lambda: follower.claimed)
    with broker.admin() as admin:
        admin.delete_topics([topic])
        wait_until(lambda: topic not in admin.list_topics())
        with pytest.raises(Unavailable, match="no topic"):
            follower.read(1)
        assert topic not in admin.list_topics()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(unreadable, "PATIENCE_SECONDS", 0.5)


def test_a_topic_with_nothing_readable_stops_the_worker_and_is_not_consumed(broker, topic, follow, impatient):
    broker.send(topic, [b"1,ann,a line of CSV"] * 3)
    follower = follow(topic)
    with pytest.raises(MumdError, match=r"None of its next 3 messages.*not.* JSON.*--skip-unreadable"):
        follower.read(1)
    assert (follower.offset(topic), follower.rejects) == (0, [])
    follower.close()
    skipping = follow(topic, skip_unreadable=True)
    assert len(skipping.until(lambda: skipping.offset(topic) == 3).rejects) == 3


def test_stray_bad_messages_pass_but_a_change_of_format_stops_the_worker(broker, follow, impatient):
    topic, other = broker.create_topic(), broker.create_topic()
    broker.send(topic, [*[b"junk"] * 300, *posts([1])])
    follower = follow(topic, other, batch_size=200)
    assert follower.read(1) == [1]
    broker.send(topic, [b"junk"])
    follower.until(lambda: len(follower.rejects) == 301)
    broker.send(topic, [b"<post/>"] * 150)
    broker.send(other, posts([2]))
    with pytest.raises(MumdError, match=f"topic {topic}. None of its next"):
        follower.read(3)
    assert follower.ids == [1, 2] and follower.offset(topic) <= 301 + unreadable.STRAYS_IN_A_ROW


@pytest.mark.parametrize(
    ("start", "expected"),
    [("oldest", 0), (NOW + timedelta(hours=-2.5), 2), ("newest", 4)],
    ids=["oldest", "time", "newest"],
)
def test_a_new_state_starts_where_it_is_told_and_only_once(broker, topic, follow, start, expected):
    with broker.producer() as producer:
        for number, value in enumerate(posts(range(4))):
            producer.send(
                topic, value, timestamp_ms=int((NOW + timedelta(hours=number - 4)).timestamp() * 1e3)
            )
    first = follow(topic, start_at=start)
    first.until(lambda: first.claimed).close()
    with broker.admin() as admin:
        admin.create_partitions({topic: 2})
        wait_until(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == 2)
    broker.send(topic, posts([4]), partition=0)
    broker.send(topic, posts([5]), partition=1)
    assert sorted(follow(topic, start_at=start).read(6 - expected)) == list(range(expected, 6))
