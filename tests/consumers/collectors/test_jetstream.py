from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from mumd.consumers.messages import MessageReader
from mumd.records import AccountChange, Deletion, HandleChange
from mumd.settings.inputs import InputSettings
from tests.consumers.samples import DID

NOW = datetime(2026, 3, 4, 5, 6, 7, tzinfo=UTC)
OLD_KEY, OLD = "3l3qo2vuowo2b", datetime(2024, 9, 9, 19, 46, 2, 102_000, tzinfo=UTC)


def version_1(kind, body):
    return {"did": DID, "time_us": int(NOW.timestamp() * 1e6), "kind": kind, kind: body}


def version_2(kind, body):
    head = {"$type": f"network.bsky.jetstream.subscribeEvents#{kind}", "did": DID, "time": NOW}
    return {"$type": "message", "payload": head | (body if kind == "commit" else {kind: body})}


def read(*events):
    return MessageReader(InputSettings()).read([*map(msgspec.json.encode, events)], "", range(len(events)))


def tid(time):
    number = int(time.timestamp() * 1e6) << 10
    return "".join("234567abcdefghijklmnopqrstuvwxyz"[number >> shift & 31] for shift in range(60, -1, -5))


@pytest.mark.parametrize("event", [version_1, version_2])
@pytest.mark.parametrize(
    ("rkey", "created_at", "expected"),
    [
        pytest.param(OLD_KEY, OLD, OLD, id="re-sent"),
        pytest.param(OLD_KEY, 12.5, OLD, id="re-sent with no date"),
        pytest.param("self", OLD, OLD, id="re-sent under another kind of key"),
        pytest.param(tid(NOW - timedelta(seconds=9)), OLD, NOW, id="backdated"),
        pytest.param(OLD_KEY, NOW, NOW, id="new under an old key"),
        pytest.param("self", "1999-01-01T00:00:00Z", NOW, id="wrong clock"),
        pytest.param("jzzzzzzzzzzzz", "9999-12-31T23:59:59Z", NOW, id="future"),
    ],
)
def test_an_old_post_that_is_sent_again_keeps_its_own_time(event, rkey, created_at, expected):
    record = {"text": "hello", "createdAt": created_at}
    commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": rkey, "record": record}
    ((time, native),) = read(event("commit", commit)).posts.select("time", "native").rows()
    assert abs(time - expected) < timedelta(seconds=1) and native


@pytest.mark.parametrize("event", [version_1, version_2])
def test_deletions_statuses_and_handles_are_passed_on(event):
    statuses, time = ["deactivated", "suspended", "takendown", "deleted"], NOW.timestamp()
    batch = read(
        event("commit", {"operation": "delete", "collection": "app.bsky.feed.post", "rkey": "k"}),
        *(event("account", {"active": False, "status": status}) for status in [*statuses, None]),
        event("account", {"active": True}),
        *(event("identity", {"handle": handle}) for handle in ["ann.example", "handle.invalid", None]),
    )
    assert batch.changes == [
        Deletion(f"at://{DID}/app.bsky.feed.post/k", DID),
        *(AccountChange(DID, status, time=time) for status in [*statuses, "deactivated"]),
        AccountChange(DID, "any", lifted=True, time=time),
        HandleChange(DID, "ann.example", time),
    ]
    assert batch.notices == {"delete": 1, "account": 5, "user_delete": 1, "identity": 3}
