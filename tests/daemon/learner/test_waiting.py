"""Posts whose words the model does not know, through a replay and on a live stream."""

import polars as pl
import pytest

import mumd
from mumd.daemon.learner import learner
from tests.daemon.live import worker
from tests.helpers import counts_in, post_counts, restore, status_of, wait_until

PLACE = {"state": "state"}


@pytest.fixture
def foreign(posts, model_snapshot):
    """Words that the restored model has never met, with one that it knows well."""
    restore(PLACE, model_snapshot)
    return posts[:600].with_columns(text=pl.col("text").str.replace_all(r"(\w+)", "zq${1}") + " rocket")


def assert_credited_to_new_topics(profiles, posts):
    assert post_counts(PLACE) == counts_in(posts) and status_of(PLACE).posts.waiting == 0
    labels = [topic.label for profile in profiles for topic in profile.topics]
    assert sum("zq" in label for label in labels) > 0.95 * len(labels)


def test_a_replay_ends_with_the_retraining_that_they_wait_for(foreign):
    mumd.replay(foreign, **PLACE)
    with mumd.Profiles(**PLACE) as profiles:
        assert_credited_to_new_topics(profiles, foreign)


def test_they_outlast_a_restart_and_a_quiet_stream_does_not_keep_them_waiting(foreign, monkeypatch):
    monkeypatch.setattr(learner, "_LEAST_PATIENCE", 600)
    with worker(PLACE) as job:
        job.source.send(foreign)
        wait_until(lambda: status_of(PLACE).posts.waiting == len(foreign))
    assert post_counts(PLACE) == {}
    monkeypatch.setattr(learner, "_LEAST_PATIENCE", 0.1)
    with worker(PLACE, "another feed"):
        wait_until(lambda: status_of(PLACE).posts.scored == len(foreign))
    with mumd.Profiles(**PLACE) as profiles:
        assert_credited_to_new_topics(profiles, foreign)


def test_a_few_are_credited_without_a_retraining(foreign):
    outcome = mumd.replay(foreign[:5], **PLACE)
    assert outcome.epoch == 1 and post_counts(PLACE) == counts_in(foreign[:5])
