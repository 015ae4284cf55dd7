"""What the loop relies on, asked of every source."""

import json
from contextlib import closing

import pytest

from mumd.consumers.files.source import FileSource
from mumd.consumers.frames import FrameSource
from mumd.consumers.kafka.source import KafkaSource
from mumd.consumers.source import POST_SCHEMA
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import KafkaSettings
from tests.consumers.kafka.conftest import broker  # noqa: F401
from tests.consumers.kafka.follower import Follower

BATCH_SIZE = 10
INPUTS = InputSettings(min_chars=3)
POSTS = [
    {"id": str(n), "user": f"u{n % 3}", "time": "2024-05-01T10:00:00Z", "text": f"é {n}"} for n in range(45)
]
ODD = [
    {"id": "90", "user": None, "time": None, "text": "by nobody"},
    {"id": "91", "user": "u1", "time": None, "text": "hi"},
    {"delete": {"status": {"id_str": "7"}}},
    {"user_delete": {"id_str": "u9"}},
]
RECORDS = [*POSTS[:25], *ODD, *POSTS[25:]]
LINES = [json.dumps(record).encode() for record in RECORDS]
EVERY_ID = list(range(len(POSTS)))


@pytest.fixture(params=["file", "frame", "kafka"])
def open_source(request, tmp_path):
    """Each call opens the same records afresh, as a new process would."""
    if request.param == "file":
        (tmp_path / "posts.jsonl").write_bytes(b"\n".join(LINES) + b"\n")
        return lambda: FileSource([tmp_path / "posts.jsonl"], INPUTS, BATCH_SIZE)
    if request.param == "frame":
        return lambda: FrameSource(RECORDS, INPUTS, BATCH_SIZE)
    kafka = request.getfixturevalue("broker")
    topic = kafka.create_topic(2)
    kafka.send(topic, LINES)
    return lambda: KafkaSource(KafkaSettings(kafka=kafka.address, topic=[topic]), INPUTS, BATCH_SIZE, topic)


def to_the_end(follower):
    """A live source has no end, but goes on yielding when idle."""
    if follower.source.live:
        return follower.until(lambda: [batch.lag for batch in follower.batches[-2:]] == [0, 0])
    for batch in follower.drawn:
        follower.commit(batch)
    return follower


def test_every_record_is_accounted_for_once(open_source):
    with closing(Follower(open_source(), {})) as follower:
        batches = to_the_end(follower).batches
    assert sorted(follower.ids) == EVERY_ID
    assert all(
        batch.posts.select(list(POST_SCHEMA)).schema == POST_SCHEMA and len(batch.posts) <= BATCH_SIZE
        for batch in batches
    )
    assert all(batch.offsets for batch in batches if len(batch.posts))
    assert [json.loads(reject.record) for reject in follower.rejects] == ODD[:1]
    assert sum(batch.skipped["too_short"] for batch in batches) == 1
    assert follower.notices == {"delete": 1, "user_delete": 1}
    changes = sorted(change[:2] for batch in batches for change in batch.changes)
    assert changes == [("7", None), ("u9", "deleted")]


def test_batches_drawn_but_not_committed_come_again(open_source):
    with closing(Follower(open_source(), {})) as follower:
        follower.read(1)
        next(follower.drawn), next(follower.drawn)
        follower.restart()
        assert sorted(to_the_end(follower).ids) == EVERY_ID


def test_a_commit_whose_answer_was_lost_does_not_come_again(open_source):
    with closing(Follower(open_source(), {})) as follower:
        follower.read(1)
        follower.store(next(follower.drawn))
        follower.restart()
        assert sorted(to_the_end(follower).ids) == EVERY_ID


def test_a_new_process_reads_on_from_the_stored_position(open_source):
    stored = {}
    with closing(Follower(open_source(), stored)) as first:
        first.read(15)
    with closing(Follower(open_source(), stored)) as second:
        assert sorted(first.ids + to_the_end(second).ids) == EVERY_ID
    with closing(Follower(open_source(), stored)) as third:
        assert not to_the_end(third).ids
