import pytest

from mumd.consumers.kafka.positions import Position, find_gap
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


def test_a_log_cut_back_behind_the_position_is_a_gap():
    assert find_gap(Position("a", 50), "a", first=0, end=40).resume_at == 40
    assert find_gap(Position("a", 40), "a", first=40, end=40) is None
