import numpy as np
import pytest

from mumd.model.clustering.mixture import Mixture
from mumd.model.parts import Part
from mumd.model.topics.components import Components
from mumd.model.topics.life_cycle import LifeCycle
from mumd.model.topics.registry import Registry
from tests.model.topics.world import SUBJECTS, Learner, posts_on


@pytest.fixture
def learner():
    return Learner(posts_on(SUBJECTS, 3000))


def test_the_warm_up_finds_each_subject_and_names_it(learner):
    topics = learner.topics_of(SUBJECTS)
    assert sorted(topics) == sorted(learner.register) == list(range(len(SUBJECTS)))
    for subject, topic in zip(SUBJECTS, topics, strict=True):
        assert all(word.startswith(subject) for word in learner.register[topic].words)


def test_the_number_of_topics_can_be_given():
    assert len(Learner(posts_on(SUBJECTS, 2000), topics=3).register) == 3


def test_new_words_call_for_retraining_and_their_subject_is_born(learner):
    before = learner.topics_of(SUBJECTS)
    learner.learn(posts_on([*SUBJECTS, "gnu"], 4000, seed=1))
    assert "unknown" in learner.model.topics.retraining_due()
    learner.retrain()
    learner.learn(posts_on([*SUBJECTS, "gnu"], 4000, seed=2))
    *after, newborn = learner.topics_of([*SUBJECTS, "gnu"])
    assert after == before and [event.topic for event in learner.events_of("birth")] == [newborn]
    assert learner.register[newborn].label.startswith("gnu") and learner.events_of("swap")


def test_a_topic_goes_dormant_without_posts_and_wakes_under_its_old_id(learner):
    (topic,) = learner.topics_of(["ant"])
    learner.learn(posts_on(SUBJECTS[1:], 80_000, seed=1), batch=2000)
    assert learner.register[topic].state == "dormant" and learner.register[topic].label.startswith("ant")
    learner.learn(posts_on(SUBJECTS, 30_000, seed=2), batch=2000)
    assert [event.topic for event in learner.events_of("waking", "birth")] == [topic]
    assert learner.topics_of(["ant"]) == [topic]


def three_topics(means):
    register = Registry([])
    mixture = Mixture(np.array([30.0, 20.0, 10.0]), np.array(means, float), np.ones((3, 3)), pooling=1)
    return Components.start(mixture, np.array([register.enter(None, None) for _ in means])), register


def test_twins_merge_into_the_larger():
    components, register = three_topics([[1, 0, 0], [0, 1, 0], [0, 1, 0.1]])
    assert LifeCycle(components, register, None, None).review(
        np.eye(3, dtype="f"), np.zeros(3, "u8"), np.zeros(3, int), np.random.default_rng(0)
    ).ids.tolist() == [0, 1]
    assert (register.entries[2].state, register.entries[2].merged_into) == ("merged", 1)


def blind_to_subjects(result):
    kept = np.array([word.startswith("misc") for word in result.facts["words"]])[:, None]
    return Part(
        result.arrays | {side: result.arrays[side] * kept for side in ("inputs", "outputs")}, result.facts
    )


def not_finite(result):
    return Part(result.arrays | {"inputs": result.arrays["inputs"] * np.nan}, result.facts)


@pytest.mark.parametrize("spoil", [blind_to_subjects, not_finite, lambda _: None])
def test_a_worse_or_failed_retraining_leaves_the_old_embedding(learner, spoil):
    before = learner.model.topics.save_all()["embedding"].arrays["inputs"]
    learner.retrain(spoil)
    assert len(learner.events_of("swap_refused", "retraining_failed")) == 1 and not learner.events_of("swap")
    assert np.array_equal(learner.model.topics.save_all()["embedding"].arrays["inputs"], before)


def test_a_frozen_model_never_asks_for_retraining():
    learner = Learner(posts_on(SUBJECTS, 2000), frozen=True)
    learner.learn(posts_on(["gnu"], 4000, seed=1))
    assert learner.model.topics.retraining_due() is None
