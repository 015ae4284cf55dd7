import numpy as np
import polars as pl
import pytest

from mumd.model.clustering.kmeans import unit
from mumd.model.clustering.mixture import Mixture
from mumd.model.model import Model
from mumd.model.parts import Part
from mumd.model.themes.codebook import CodebookEntry
from mumd.model.topics.components import Components
from mumd.model.topics.life_cycle import LifeCycle
from mumd.model.topics.registry import Registry
from mumd.model.topics.splits import Sample
from mumd.settings.model import ModelSettings
from tests.model.topics.world import SUBJECTS, Learner, posts_on, texts_of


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
    assert "(gnu" in learner.events_of("birth")[0].detail
    learner.learn(posts_on([*SUBJECTS, "gnu"], 4000, seed=2))
    *after, newborn = learner.topics_of([*SUBJECTS, "gnu"])
    assert after == before and [event.topic for event in learner.events_of("birth")] == [newborn]
    assert learner.register[newborn].label.startswith("gnu") and learner.events_of("swap")


def test_a_topic_goes_dormant_unless_a_codebook_founded_it_and_wakes_under_its_old_id():
    codebook = {"bees": CodebookEntry(["bee1x", "bee2x"]), "unheard of": CodebookEntry(["zebra"])}
    learner = Learner(posts_on(SUBJECTS, 3000), codebook)
    topic, seeded = learner.topics_of(["ant", "bee"])
    assert {t.id: t.seeds for t in learner.register.values() if t.seeds} == {seeded: ["bee1x", "bee2x"]}
    learner.learn(posts_on(SUBJECTS[2:], 80_000, seed=1), batch=2000)
    assert learner.register[topic].state == "dormant" and learner.register[topic].label.startswith("ant")
    assert learner.register[seeded].state == "active"
    learner.learn(posts_on(SUBJECTS, 30_000, seed=2), batch=2000)
    assert [event.topic for event in learner.events_of("waking", "birth")] == [topic]
    assert learner.topics_of(["ant"]) == [topic]


AXES = np.eye(8)


def reviewed(means, clouds, limit=None, seeded=()):
    """Topics at these means, largest first, after a review of 200 posts around each of the clouds."""
    registry, random = Registry([]), np.random.default_rng(0)
    means = unit(np.array(means, float))
    mixture = Mixture(200.0 - np.arange(len(means)), means, np.full(means.shape, 0.01), pooling=1)
    components = Components.start(mixture, np.array([registry.enter(None, None) for _ in means]))
    for topic in seeded:
        registry.seed(topic, ["seed"])
    points = np.repeat(unit(np.array(clouds, float)), 200, 0)
    points = unit(points + 0.1 * random.normal(size=points.shape)).astype(np.float32)
    users = random.integers(2**63, size=len(points), dtype=np.uint64)
    components = LifeCycle(components, registry, limit, None).review(Sample(points, users), random)
    return components, registry.entries


def topic_at(components, point):
    return components.ids[components.mixture.likeliest(unit(np.array([point], np.float32)))[0]]


def test_topics_that_each_hold_one_subject_are_left_alone():
    components, topics = reviewed(AXES[:3], AXES[:3])
    assert components.ids.tolist() == list(topics) == [0, 1, 2]


def test_a_second_subject_splits_off_and_the_first_keeps_the_id():
    components, topics = reviewed(AXES[:2], [AXES[0], AXES[1], AXES[1] + AXES[2]])
    assert (topic_at(components, AXES[1]), topic_at(components, AXES[1] + AXES[2])) == (1, 2)
    assert topics[2].parent == 1 and topics[1].state == "active"


def test_a_topic_that_always_held_two_subjects_leaves_both_new_ids():
    components, topics = reviewed([AXES[0], AXES[1] + AXES[2]], AXES[:3])
    assert {topic_at(components, AXES[1]), topic_at(components, AXES[2])} == {2, 3}
    assert (topics[1].state, topics[2].parent, topics[3].parent) == ("dormant", 1, 1)


def test_posts_that_have_moved_on_get_a_new_id_and_the_old_one_keeps_its_subject():
    components, topics = reviewed(AXES[:2], [AXES[0], AXES[1] + AXES[2]])
    assert (topic_at(components, AXES[1]), topic_at(components, AXES[1] + AXES[2])) == (1, 2)
    assert topics[2].parent == 1


def test_the_number_of_topics_given_is_never_passed():
    components, _ = reviewed(AXES[:2], [AXES[0], AXES[1], AXES[1] + AXES[2]], limit=2)
    assert len(components) == 2


def test_twins_merge_into_the_larger_unless_a_codebook_founded_the_smaller():
    twins = [AXES[0], AXES[1], AXES[1] + 0.1 * AXES[2]]
    assert [t.merged_into for t in reviewed(twins, AXES[:2])[1].values()] == [None, None, 1]
    assert [t.merged_into for t in reviewed(twins, AXES[:2], seeded=[2])[1].values()] == [None, 2, None]
    assert [t.merged_into for t in reviewed(twins, AXES[:2], seeded=[1, 2])[1].values()] == [None] * 3


def test_a_topic_is_born_with_its_earliest_post_in_any_order():
    posts = posts_on(SUBJECTS, 3000).reverse()
    learner = Learner(posts[:2000])
    learner.learn(posts[2000:])
    earliest = dict(posts.group_by("subject").agg(pl.min("time")).iter_rows())
    assert [learner.register[t].born for t in learner.topics_of(SUBJECTS)] == [earliest[s] for s in SUBJECTS]


def test_a_first_model_reuses_no_id_that_profiles_may_hold(learner):
    texts = texts_of(posts_on(SUBJECTS, 1000))
    model = Model.warm_up(texts, ModelSettings(), None, None, list(learner.register.values()), 7)
    assert [topic.state for topic in model.topics.register()] == ["dormant"] * 6 + ["active"] * 6
    assert model.score(texts)[0].topics[:, 0].min() == 6 and model.tracker.next_story == 7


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
