from contextlib import suppress

import pytest

from mumd.consumers.kafka.positions import Position
from mumd.errors import MumdError, Unavailable
from tests.consumers.kafka.follower import posts
from tests.helpers import wait_until


def stop_of(follower):
    """The error that ends it, after any passing faults."""
    for _ in range(20):
        with pytest.raises(MumdError) as stop:
            follower.until(lambda: False, seconds=30)
        if not isinstance(stop.value, Unavailable):
            return str(stop.value)
        follower.restart()
    raise stop.value


def read_through_outages(follower, count):
    for _ in range(20):
        with suppress(Unavailable):
            return follower.read(count)
        follower.restart()
    raise AssertionError("Kafka stayed unavailable.")


def test_retention_passing_the_position_stops_until_the_loss_is_accepted(broker, topic, follow):
    broker.send(topic, posts(range(10)))
    first = follow(topic)
    first.read(10)
    first.close()
    broker.send(topic, posts(range(10, 30)))
    broker.delete_before(topic, 0, 25)

    second = follow(topic)
    assert "offsets 10 to 24 were deleted" in stop_of(second)
    second.close()
    third = follow(topic, accept_gap=True)
    assert third.read(5) == list(range(25, 30))
    assert third.notices == {"kafka_gap": 1, "kafka_offsets_lost": 15}


def test_retention_overtaking_a_running_worker_stops_it(broker, topic, follow):
    follower = follow(topic)
    follower.until(lambda: follower.claimed)
    broker.send(topic, posts(range(20)))
    broker.delete_before(topic, 0, 20)
    assert "--accept-gap" in stop_of(follower)


def test_a_new_deployment_starts_at_the_oldest_message_without_a_gap(broker, topic, follow):
    broker.send(topic, posts(range(10)))
    broker.delete_before(topic, 0, 6)
    follower = follow(topic)
    assert follower.read(4) == [6, 7, 8, 9]
    assert not follower.notices


def test_a_recreated_topic_is_noticed_although_it_has_grown_past_the_position(broker, topic, follow):
    broker.send(topic, posts(range(5)))
    follower = follow(topic)
    follower.read(5)
    with broker.admin() as admin:
        admin.delete_topics([topic])
        wait_until(lambda: topic not in admin.list_topics())
    broker.send(broker.create_topic(name=topic), posts(range(100, 120)))

    assert "created again" in stop_of(follower)
    assert follower.ids == list(range(5))
    follower.close()
    accepting = follow(topic, accept_gap=True)
    assert accepting.read(20) == list(range(100, 120))
    assert accepting.notices == {"kafka_gap": 1}


def test_accept_gap_does_not_cover_a_later_gap(broker, topic, follow):
    follower = follow(topic, accept_gap=True)
    follower.until(lambda: follower.claimed)
    broker.send(topic, posts(range(20)))
    broker.delete_before(topic, 0, 20)
    assert "offsets 0 to 19 were deleted" in stop_of(follower)


def test_a_position_of_format_1_resumes(broker, topic, follow):
    broker.send(topic, posts(range(10)))
    follower = follow(topic)
    with broker.admin() as admin:
        follower.stored[f"kafka:{topic}:0"] = f"{admin.describe_topics([topic])[0]['topic_id']}@6"
    assert (follower.read(4), follower.notices) == ([6, 7, 8, 9], {})


def test_a_last_record_that_compaction_removed_is_no_gap(broker, topic, follow):
    with broker.producer(transactional_id=topic) as producer:
        producer.init_transactions()
        for numbers in (range(3), range(3, 6)):
            producer.begin_transaction()
            for value in posts(numbers):
                producer.send(topic, value)
            producer.commit_transaction()
    first = follow(topic, batch_size=3)
    first.read(3)
    first.close()
    # The marker at offset 3 stands in for a removed record: a fetch from there returns a later one.
    position = Position.parse(first.stored[key := f"kafka:{topic}:0"])
    first.stored[key] = str(position._replace(offset=4, last=position.last._replace(offset=3)))
    second = follow(topic)
    assert (second.read(3), second.notices) == ([3, 4, 5], {})


def test_a_truncated_log_is_read_again_from_where_it_was_cut(broker, follow):
    """Three workers: one stopped while the log grew past it, one while it did not, and one running."""
    topics = [broker.create_topic() for _ in range(3)]
    followers = [follow(topic, kafka_session_timeout=3) for topic in topics]
    for topic, follower in zip(topics, followers, strict=True):
        broker.send(topic, posts(range(100)))
        broker.send(topic, posts(range(100, 200)))
        follower.read(200)
    for stopped in followers[:2]:
        stopped.close()
    broker.truncate(topics, 100)
    for topic, follower, count in zip(topics, followers, (150, 50, 150), strict=True):
        broker.send(topic, posts(range(1000, 1000 + count)))
        reader = follower if follower is followers[2] else follow(topic)
        reader.batches.clear()
        assert read_through_outages(reader, count) == list(range(1000, 1000 + count))
        assert reader.notices == {"kafka_gap": 1}
