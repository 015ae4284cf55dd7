import itertools
import json
from datetime import UTC, datetime, timedelta

import pytest

import mumd
from tests.consumers.kafka.worker import lines_of, worker
from tests.helpers import counts_in, post_counts, status_of, wait_until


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


def test_blueskys_notices_reach_the_profiles(broker, topic, posts, warm_state):
    def event(user, kind, body):
        return {"did": f"did:plc:{user}", "time_us": next(times), "kind": kind, kind: body}

    def commit(user, number, operation="create"):
        names = {"operation": operation, "collection": "app.bsky.feed.post", "rkey": f"k{number}"}
        return event(user, "commit", names | {"record": {"text": posts["text"][number]}})

    def counts_after(*events):
        number = next(rounds)
        broker.send(topic, [json.dumps(event).encode() for event in (*events, commit("last", number))])
        wait_until(lambda: post_counts(warm_state).get("did:plc:last") == number)
        return {user[8:]: count for user, count in post_counts(warm_state).items() if "last" not in user}

    times, rounds = itertools.count(1_750_000_000_000_000, 1_000_000), itertools.count(1)
    with worker(warm_state, broker, topic):
        created = [commit(user, number) for user in ("ann", "bob", "cy") for number in range(3)]
        assert counts_after(*created) == {"ann": 3, "bob": 3, "cy": 3}
        assert counts_after(
            commit("ann", 0, "delete"),
            commit("ann", 1, "update"),
            commit("ann", 2),  # sent again, at a later time
            event("ann", "identity", {"handle": "ann.example"}),
            event("bob", "account", {"active": False, "status": "takendown"}),
            event("cy", "account", {"active": False, "status": "deleted"}),
        ) == {"ann": 2}
        assert counts_after(event("bob", "account", {"active": True})) == {"ann": 2, "bob": 3}
    with mumd.Profiles(**warm_state) as profiles:
        assert profiles["ann.example"].user == "did:plc:ann"
