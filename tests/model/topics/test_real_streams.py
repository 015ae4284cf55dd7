"""What real streams do to a learner: floods of copies, bots, disorder, wild dates and sheer length."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

from mumd.model.embedding.corpus import Corpus
from mumd.model.embedding.word2vec import train_word2vec
from mumd.model.topics.presets import Preset
from tests.model.topics.world import START, SUBJECTS, Learner, posts_on

CHANGES = ("birth", "merge", "dormancy")


def with_intruder(posts, intruder):
    return pl.concat([posts, intruder]).sample(fraction=1, shuffle=True, seed=0)


def undated(register):
    return [replace(topic, born=None, recent_label="", recent_words=[]) for topic in register.values()]


def assert_one_topic_a_subject(learner):
    assert sorted(learner.topics_of(SUBJECTS)) == sorted(learner.register)
    for subject, topic in zip(SUBJECTS, learner.topics_of(SUBJECTS), strict=True):
        assert learner.register[topic].state == "active" and learner.register[topic].label.startswith(subject)


def test_fifty_thousand_retweets_own_no_topic():
    viral = posts_on(["ant"], 50_000).with_columns(text=pl.lit("RT @star: ant1x bee2x cod3x wow amazing"))
    learner = Learner(with_intruder(posts_on(SUBJECTS, 3000), viral[:10_000]))
    learner.learn(with_intruder(posts_on(SUBJECTS, 5000, seed=1), viral))
    assert_one_topic_a_subject(learner)
    assert not {"wow", "amazing"} & {word for topic in learner.register.values() for word in topic.words}


def test_a_bot_with_a_third_of_the_traffic_owns_no_topic():
    bot = posts_on(["spam"], 6000).with_columns(user=pl.lit("bot"))
    learner = Learner(with_intruder(posts_on(SUBJECTS, 4000), bot[:2000]))
    learner.learn(with_intruder(posts_on(SUBJECTS, 8000, seed=1), bot[2000:]))
    learner.retrain()
    learner.learn(with_intruder(posts_on(SUBJECTS, 8000, seed=2), bot[2000:]))
    assert_one_topic_a_subject(learner)


@pytest.mark.parametrize("wild", [4_070_908_800.0, np.nan], ids=["2099", "undated"])
def test_disorder_and_wild_dates_change_no_topic(wild):
    later = posts_on(SUBJECTS, 6000, seed=1)
    times = np.random.default_rng(0).permutation(later["time"].to_numpy())
    times[::500] = wild
    calm, stormy = (Learner(posts_on(SUBJECTS, 3000), retrain_hours=100) for _ in range(2))
    calm.learn(later)
    stormy.learn(later.with_columns(time=times))
    assert undated(stormy.register) == undated(calm.register)
    assert stormy.model.topics.retraining_due() == calm.model.topics.retraining_due()
    assert START < stormy.model.publish(everything=False).clock < START + 6000


def test_without_drift_topics_stay_put_through_retrainings():
    learner = Learner(posts_on(SUBJECTS, 3000))
    before = learner.topics_of(SUBJECTS)
    for seed in (1, 2, 3):
        learner.learn(posts_on(SUBJECTS, 20_000, seed), batch=2000)
        learner.retrain()
    assert learner.topics_of(SUBJECTS) == before and len(learner.events_of("swap")) == 3
    assert not learner.events_of(*CHANGES, "drift")


def test_after_5000_batches_every_number_is_finite_and_labels_are_current():
    def favouring(digit, count, seed):
        posts = posts_on(SUBJECTS, count, seed)
        return posts.with_columns(text=pl.format(f"{{}} {{}}{digit}x", "text", "subject"))

    learner = Learner(favouring(1, 3000, 0))
    assert {topic.words[0][3:] for topic in learner.register.values()} == {"1x"}
    learner.learn(favouring(2, 50_000, 1), batch=10)
    assert {topic.words[0][3:] for topic in learner.register.values()} == {"2x"}
    for part in learner.model.topics.save_all().values():
        assert all(np.isfinite(array).all() for array in part.arrays.values())


def test_the_vocabulary_is_bounded_and_makes_room_for_new_words():
    vectors, random = None, np.random.default_rng(0)
    for era in range(6):
        spellings = [f"era{era}word{number}" for number in range(80)]
        corpus = Corpus(np.arange(0, 2001, 10), random.integers(80, size=2000), spellings)
        vectors = train_word2vec(corpus, Preset(most_words=200, epochs=1), seed=0, start=vectors)
        assert len(vectors.words) <= 200 and {*spellings} <= {*vectors.words}


def test_a_retraining_with_nothing_new_to_read_leaves_the_vectors_as_they_are():
    words = np.random.default_rng(0).integers(80, size=2000)
    corpus = Corpus(np.arange(0, 2001, 10), words, [f"word{number}" for number in range(80)])
    first = train_word2vec(corpus, Preset(epochs=1), seed=0)
    assert np.array_equal(train_word2vec(corpus, Preset(), seed=0, start=first).inputs, first.inputs)
