import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor

import pytest

from mumd.errors import Unavailable
from tests.kafka.follower import posts, wait_for


def work_behind(follower, stop):
    """Commit three batches late, as the loop may. A refused commit fails the test."""
    ahead = deque()
    while not stop.is_set():
        ahead.append(next(follower.drawn))
        time.sleep(0.02)
        if len(ahead) > 3:
            follower.commit(ahead.popleft())
    for batch in ahead:
        follower.commit(batch)
    follower.close()


def test_workers_join_and_leave_midstream_with_no_refused_commit(broker, follow):
    topic = broker.create_topic(6)
    broker.send(topic, posts(range(6000)))
    first, second = (follow(topic, batch_size=20, kafka_session_timeout=3) for _ in range(2))
    stop_first, stop_second = threading.Event(), threading.Event()
    with ThreadPoolExecutor() as pool:
        try:
            runs = [pool.submit(work_behind, first, stop_first)]
            wait_for(lambda: first.ids)
            runs.append(pool.submit(work_behind, second, stop_second))
            wait_for(lambda: second.ids or runs[1].done())
            stop_first.set()
            wait_for(lambda: len(first.ids + second.ids) >= 6000 or runs[1].done())
        finally:
            stop_first.set()
            stop_second.set()
    for run in runs:
        run.result()
    assert sorted(first.ids + second.ids) == list(range(6000))


def test_a_partition_added_later_is_read_from_its_start(broker, topic, follow):
    follower = follow(topic)
    follower.until(lambda: follower.claimed)
    with broker.admin() as admin:
        admin.create_partitions({topic: 2})
        wait_for(lambda: len(admin.describe_topics([topic])[0]["partitions"]) == 2)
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
