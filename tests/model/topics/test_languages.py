"""Two languages that share no word, each with its own function words and subjects."""

import numpy as np
import polars as pl
import pytest

from tests.model.topics.world import START, Learner, texts_of

GRAMMARS = {"en": "the of and with that this from have", "es": "el que los del las una por pero"}
SUBJECTS = 8


def posts_in(language, count, seed=0):
    random, grammar = np.random.default_rng(seed), GRAMMARS[language].split()
    subjects = random.integers(SUBJECTS, size=count)
    texts = [
        " ".join(
            [
                *random.choice(grammar, 4),
                *(f"{language}{subject}w{word}x" for word in random.integers(40, size=4)),
                *(f"{language}misc{word}x" for word in random.integers(400, size=3)),
            ]
        )
        for subject in subjects
    ]
    users = random.integers(300, size=count).astype(str)
    return pl.DataFrame({"subject": subjects, "text": texts, "user": users, "time": START + np.arange(count)})


def assert_every_subject_has_its_own_topics(learner):
    owners = {}
    for language in GRAMMARS:
        posts = posts_in(language, 400, seed=9)
        scores = learner.model.score(texts_of(posts))[0]
        assert not scores.waits.any()
        for subject, topic in zip(posts["subject"], scores.topics[:, 0].tolist(), strict=True):
            assert owners.setdefault(topic, (language, subject)) == (language, subject)
    assert len(owners) <= 3 * SUBJECTS


@pytest.fixture
def learner():
    return Learner(posts_in("en", 3000))


def test_languages_mixed_from_the_start_are_told_apart():
    learner = Learner(
        pl.concat([posts_in("en", 4000), posts_in("es", 1000)]).sample(fraction=1, shuffle=True, seed=0)
    )
    vectors = learner.model.topics.embedding.source
    found = {
        (word[:2], language)
        for word, language in zip(vectors.words, vectors.languages, strict=True)
        if word[-1] == "x"
    }
    assert len(found) == len({language for _, language in found}) == 2
    assert_every_subject_has_its_own_topics(learner)


def test_a_later_language_waits_for_the_retraining_that_it_brings_on(learner):
    spanish, before = posts_in("es", 1500), learner.register
    assert learner.model.score(texts_of(spanish))[0].waits.all()
    learner.learn(spanish)
    assert "waiting" in learner.model.topics.retraining_due()
    assert [topic.posts for topic in learner.register.values()] == [topic.posts for topic in before.values()]
    learner.retrain()
    assert_every_subject_has_its_own_topics(learner)
    assert all(learner.register[topic].state == "active" for topic in before)


def test_function_words_and_new_mentions_neither_cause_nor_spare_a_wait(learner):
    waits = {
        "en0w1x aardvark zebra": True,
        "the of and with aardvark": True,
        "en0w1x aardvark": False,
        "#en0w1x #en0w2x aardvark zebra": False,
        "@ann @bob @cat en0w1x": False,
        "en0w1x 12 34 because": False,
    }
    posts = pl.DataFrame({"text": list(waits), "user": "ann", "time": START})
    assert learner.model.score(texts_of(posts))[0].waits.tolist() == list(waits.values())


def test_nothing_waits_for_a_model_that_is_never_retrained():
    learner = Learner(posts_in("en", 1000), frozen=True)
    assert not learner.model.score(texts_of(posts_in("es", 100)))[0].waits.any()
