import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import pytest

from mumd.errors import Unavailable
from tests.consumers.kafka.follower import posts
from tests.helpers import wait_until


def work_behind(follower, stop):
    """Commit three batches late, as the loop may. A refused commit fails the test."""
    ahead = deque()
    while not stop.is_set():
        ahead.append(next(follower.drawn))
        if len(ahead) > 3:
            follower.commit(ahead.popleft())
    for batch in ahead:
        follower.commit(batch)
    follower.close()


def test_workers_join_and_leave_midstream_with_no_refused_commit(broker, follow):
    topic, numbers = broker.create_topic(6), []
    first, second = (follow(topic, kafka_session_timeout=3) for _ in range(2))
    stop_first, stop_second, runs = threading.Event(), threading.Event(), []

    def flow_until(condition):
        def send_and_look():
            numbers.append(len(numbers))
            producer.send(topic, *posts(numbers[-1:]))
            return any(run.done() and run.result() for run in runs) or condition()

        wait_until(send_and_look)

    with ThreadPoolExecutor() as pool, broker.producer() as producer:
        try:
            runs.append(pool.submit(work_behind, first, stop_first))
            flow_until(lambda: first.ids)
            runs.append(pool.submit(work_behind, second, stop_second))
            flow_until(lambda: second.ids)
            stop_first.set()
            flow_until(runs[0].done)
            wait_until(lambda: len(first.ids + second.ids) >= len(numbers) or runs[1].done())
        finally:
            stop_first.set()
            stop_second.set()
    runs[1].result()
    assert sorted(first.ids + second.ids) == numbers


def test_a_partition_added_later_is_read_from_its_start(broker, topic, follow):
    follower = follow(topic)
    follower.until(lambda: follower.claimed)
    with broker.admin() as admin:
        admin.create_partitions({topic: 2})
        wait_until(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == 2)
    broker.send(topic, posts(range(3)), partition=1)
    assert follower.read(3) == [0, 1, 2]


def test_a_deployment_with_another_state_gets_no_share_of_the_partitions(broker, topic, follow):
    broker.send(topic, posts([1]))
    first, stranger = follow(topic), follow(topic)
    first.read(1)
    stranger.stored = {}
    with pytest.raises(Unavailable, match="its own --kafka-group"):
        stranger.read(1)
    first.close()
    stranger.restart()
    assert stranger.read(1) == [1]
