import contextlib
import copy
import json
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest
from structlog.testing import capture_logs

from mumd.consumers import replay_buffer
from mumd.consumers.collectors import bluesky, subscription, x
from mumd.consumers.collectors.collection import collect
from mumd.consumers.collectors.source import LiveSource
from mumd.errors import MumdError
from mumd.settings.collect import BlueskySettings, CollectSettings, XSettings
from mumd.settings.inputs import InputSettings
from mumd.settings.kafka import BrokerSettings
from tests.consumers.collectors import services
from tests.consumers.collectors.services import TOKEN, V1_PATH, V2_PATH
from tests.consumers.reading import CheckpointWriter, Outcome
from tests.consumers.samples import EPOCH_MS, POST, V2_STREAM

LINE = json.dumps(V2_STREAM).encode() + b"\r\n"


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The pauses that a follower asks for, which are not sat through."""
    asked, start = [], subscription.Subscription._follow

    def follow(self, cursor):
        self._stopped.wait = lambda seconds: (asked.append(seconds), time.sleep(0.01))
        start(self, cursor)

    monkeypatch.setattr(subscription.Subscription, "_follow", follow)
    monkeypatch.setattr(subscription, "GATHER_S", 0.02)
    return asked


def sky(server, path=V2_PATH):
    return bluesky.Jetstream(BlueskySettings(jetstream=server.address + path))


def stream(server, places=(), token=TOKEN, **settings):
    return x.FilteredStream(XSettings(x_api=server.address, x_token=token, **settings), list(places))


def gather(feed, inputs=None, **settings):
    settings = CollectSettings(into="out", **settings)
    return collect(feed, settings, BrokerSettings(), InputSettings(**inputs or {}), threading.Event())


def follow_until(source, writer, text):
    got = []
    for batch in source.batches(writer.positions):
        got.append(writer.commit(batch))
        source.committed(batch.offsets)
        if text in batch.posts["text"].to_list():
            return Outcome(got)
    raise AssertionError("A live source must not end.")


def numbers(outcome):
    return sorted({int(text.split()[1]) for text in outcome.texts})


@pytest.mark.parametrize(("path", "filter_name"), [(V1_PATH, "wantedCollections"), (V2_PATH, "collections")])
def test_bluesky_is_collected_through_hang_ups_and_a_restart_with_no_gap(path, filter_name, waits):
    with services.Jetstream(30, hang_up_after=8) as server:
        assert gather(sky(server, path), stop_after=12, rotate_mb=1e-6) == 12
        gather(sky(server, path), stop_after=12)
    assert numbers(CheckpointWriter().read("out")) == list(range(1, 22))  # three of the 24 were repeats
    assert len(list(Path("out").glob("bluesky-*.jsonl"))) >= 2
    assert server.queries[0] == {filter_name: "app.bsky.feed.post"}
    assert server.queries[1]["cursor"] == str(8 if path == V2_PATH else EPOCH_MS * 1000 + 8)
    assert waits[0] == 1


def test_a_followed_stream_resumes_from_the_committed_cursor_even_one_too_old():
    writer = CheckpointWriter()
    with services.Jetstream(5) as server, capture_logs() as logs:
        for oldest, newest, expected in [(1, 5, range(1, 6)), (1, 9, range(5, 10)), (20, 22, range(20, 23))]:
            server.oldest, server.newest = oldest, newest
            with contextlib.closing(LiveSource(sky(server), InputSettings(), 3)) as source:
                assert numbers(follow_until(source, writer, f"sky {newest}")) == list(expected)
    assert [log["event"] for log in logs].count("stream_gap") == 1


def test_batches_that_were_not_committed_come_again_without_a_new_connection():
    writer = CheckpointWriter()
    with (
        services.Jetstream(9) as server,
        contextlib.closing(LiveSource(sky(server), InputSettings(), 2)) as source,
    ):
        next(batch for batch in source.batches(writer.positions) if "sky 5" in batch.posts["text"].to_list())
        assert follow_until(source, writer, "sky 9").texts == [f"sky {n}" for n in range(1, 10)]
        assert next(source.batches(writer.positions)).posts.is_empty()
    assert len(server.queries) == 1


@pytest.mark.parametrize(("seconds_lost", "warnings"), [(1, 0), (3600, 1)])
def test_version_1_warns_of_a_cursor_that_the_server_moved_up_in_silence(seconds_lost, warnings):
    with services.Jetstream(2) as server, capture_logs() as logs:
        gather(sky(server, V1_PATH), stop_after=2)
        server.oldest = server.newest = seconds_lost * 10**6
        gather(sky(server, V1_PATH), stop_after=1)
    assert [log["event"] for log in logs].count("stream_gap") == warnings


def test_bluesky_starts_at_a_time_only_without_a_cursor():
    writer, start = CheckpointWriter(), datetime.fromtimestamp(EPOCH_MS // 1000, UTC).replace(microsecond=4)
    with services.Jetstream(0) as server:
        for server.newest, expected in [(5, [4, 5]), (7, [5, 6, 7])]:
            feed = bluesky.Jetstream(BlueskySettings(jetstream=server.address + V2_PATH), start)
            with contextlib.closing(LiveSource(feed, InputSettings(), 3)) as source:
                assert numbers(follow_until(source, writer, f"sky {server.newest}")) == expected


@pytest.mark.parametrize(("batches_kept", "connections"), [(100, 1), (1, 2)])
def test_posts_that_redis_lost_come_again_from_memory_or_the_cursor(batches_kept, connections, monkeypatch):
    monkeypatch.setattr(replay_buffer, "_MOST_BATCHES", batches_kept)
    writer = CheckpointWriter()
    with (
        services.Jetstream(9) as server,
        contextlib.closing(LiveSource(sky(server), InputSettings(), 1)) as source,
    ):
        follow_until(source, writer, "sky 3")
        before_the_loss = copy.deepcopy(writer)
        follow_until(source, writer, "sky 9")
        assert numbers(follow_until(source, before_the_loss, "sky 9"))[-6:] == [4, 5, 6, 7, 8, 9]
    assert len(server.queries) == connections


def test_a_second_process_on_the_same_stream_is_refused():
    writer = CheckpointWriter()
    with (
        services.Jetstream(9) as server,
        contextlib.closing(LiveSource(sky(server), InputSettings(), 1)) as first,
        contextlib.closing(LiveSource(sky(server), InputSettings(), 1)) as second,
    ):
        follow_until(first, writer, "sky 3")
        follow_until(second, writer, "sky 9")
        with pytest.raises(MumdError, match="another process"):
            follow_until(first, writer, "sky 9")


def test_a_wrong_jetstream_address_is_an_error_not_a_wait():
    with services.Jetstream(1) as server, pytest.raises(MumdError, match="HTTP 404; check --jetstream"):
        gather(sky(server, "/elsewhere"))


def test_x_backs_off_by_the_kind_of_failure_and_loses_nothing_before_a_fatal_one(waits):
    script = [b"\r\n" + LINE + LINE[:30], b"", 503, 503, 429, 429, LINE]
    with services.X(script) as server, pytest.raises(MumdError, match="HTTP 403"):
        gather(stream(server, rule=["rain"], backfill=True))
    assert waits == [0.25, 0.5, 5, 10, 60, 120, 0.75]
    assert (x.network_backoff(999), x.HTTP_BACKOFF(999)) == (16, 320)
    assert CheckpointWriter().read("out").posts == [POST] * 2
    assert [query.get("backfill_minutes") for query in server.queries[:2]] == [None, ["1"]]


def test_x_reconnects_at_once_after_an_established_connection(waits, monkeypatch):
    monkeypatch.setattr(subscription, "_STEADY_S", 0)
    with services.X([503, LINE, 503, LINE]) as server:
        gather(stream(server, rule=["rain"]), stop_after=2)
    assert waits[:3] == [5, 0, 5]


def test_x_rules_are_brought_in_line_and_those_of_others_left_alone():
    rules = [{"id": "2", "value": "theirs"}, {"id": "1", "value": "old", "tag": "mumd"}]
    elsewhere = json.dumps(V2_STREAM | {"includes": {}}).encode() + b"\n"
    with services.X([elsewhere + LINE], rules) as server:
        gather(stream(server, ["Bogotá"], rule=["rain OR hail"]), {"place": ["Bogotá"]}, stop_after=1)
    assert [rule["value"] for rule in server.rules] == ["theirs", '(rain OR hail) (place:"Bogotá")']
    assert CheckpointWriter().read("out").posts == [POST]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rule": ["has:links"]}, "refused the rule has:links: Cannot stand alone"),
        ({}, "no stream rules"),
        ({"token": "secret-but-wrong"}, "HTTP 401.*MUMD_X_TOKEN"),
        ({"token": None}, "set MUMD_X_TOKEN"),
    ],
)
def test_x_faults_name_their_cause_and_never_the_token(settings, cause):
    with services.X([]) as server, capture_logs() as logs, pytest.raises(MumdError, match=cause) as error:
        gather(stream(server, **settings))
    assert "secret" not in f"{error.value} {logs}"


def test_the_token_is_never_sent_in_the_clear():
    with pytest.raises(MumdError, match=r"--x-api.*in the clear"):
        XSettings.load({"x_api": "http://elsewhere.example"})


def test_the_command_collects_until_it_is_told_to_stop():
    with services.Jetstream(4) as server:
        command = [sys.executable, "-m", "mumd", "collect", "bluesky", "--into", "out"]
        with subprocess.Popen([*command, "--jetstream", server.address], stdout=subprocess.PIPE) as process:
            while not Path("out/.mumd-bluesky-cursor").exists() and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(signal.SIGTERM)
            assert (process.stdout.read(), process.wait()) == (b"Collected 4 messages.\n", 0)
    assert numbers(CheckpointWriter().read("out")) == [1, 2, 3, 4]
