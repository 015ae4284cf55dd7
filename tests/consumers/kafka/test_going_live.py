from datetime import UTC, datetime, timedelta

import pytest

import mumd
from tests.consumers.kafka.worker import lines_of, worker
from tests.helpers import counts_in, post_counts, status_of


@pytest.mark.parametrize("dropped", [[], ["id"]], ids=["with ids", "without ids"])
def test_an_archive_and_then_the_topic_with_an_overlap_count_each_post_once(
    broker, topic, posts, warm_state, tmp_path, dropped
):
    posts, start = posts.head(600).drop(dropped), datetime.now(UTC) - timedelta(hours=1)
    posts.head(400).write_csv(tmp_path / "archive.csv")
    with broker.producer() as producer:
        for second, line in enumerate(lines_of(posts)):
            producer.send(topic, line, timestamp_ms=int(start.timestamp() + second) * 1000)
    mumd.replay(tmp_path / "archive.csv", frozen=True, **warm_state)
    with worker(warm_state, broker, topic, start_at=start + timedelta(seconds=299), until_read=700):
        pass
    assert post_counts(warm_state) == counts_in(posts)
    assert status_of(warm_state).posts.skipped == {"repeat": 100}
