import numpy as np
import pytest

from mumd.model.trends.drift import DriftDetector
from tests.model.stories.stream import chatter, track

POSTS, CHANGE = 60_000, 40_000


def signals(posts=POSTS):
    random = np.random.default_rng(0)
    return {
        "topics": random.choice(40, posts, p=random.dirichlet(np.ones(40))),
        "fit": random.normal(-50, 8, posts),
        "unknown": random.binomial(20, 0.05, posts),
        "words": np.full(posts, 20),
        "times": np.arange(posts, dtype=float),
    }


def move_shares(columns):
    columns["topics"][CHANGE::8] = 7


def lower_fit(columns):
    columns["fit"][CHANGE:] -= 4


def add_unknown_words(columns):
    columns["unknown"][CHANGE:] += 2


@pytest.mark.parametrize(
    ("change", "words"),
    [(move_shares, "Topic 7 went from"), (lower_fit, "fit new posts worse"), (add_unknown_words, "Unknown")],
)
def test_each_kind_of_drift_raises_one_alarm_soon(change, words):
    columns = signals()
    change(columns)
    (alarm,) = DriftDetector().watch(**columns)
    assert words in alarm.detail
    assert CHANGE < alarm.time < CHANGE + 10_000


def test_a_million_posts_without_drift_raise_no_alarm():
    assert DriftDetector().watch(**signals(1_000_000)) == []


def test_a_better_fit_and_fewer_unknown_words_are_no_alarm():
    columns = signals()
    columns["fit"][CHANGE:] += 4
    columns["unknown"][:CHANGE] += 2
    assert DriftDetector().watch(**columns) == []


def test_saving_changes_no_alarm():
    columns = signals()
    move_shares(columns)
    drift, alarms = DriftDetector(), []
    for start in range(0, POSTS, 3333):
        alarms += drift.watch(**{name: column[start : start + 3333] for name, column in columns.items()})
        drift = DriftDetector(drift.save())
    assert alarms == DriftDetector().watch(**columns) != []


@pytest.mark.parametrize("swapped", [False, True])
def test_a_new_embedding_is_not_judged_by_the_fit_of_the_old(swapped):
    stream = chatter(24_000)
    stream.fit[15_000:] -= 0.2
    tracking, _ = track(stream[:15_000])
    if swapped:
        tracking.tracker.note_swap()
    tracking.learn(stream[15_000:])
    assert len(tracking.events_of("drift")) == (0 if swapped else 1)
