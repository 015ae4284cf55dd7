import numpy as np
import pytest

from mumd.errors import MumdError
from mumd.model.themes.codebook import check_topics, parse_codebook
from mumd.model.themes.hierarchy import ThemeHierarchy
from mumd.model.views import Topic

FIELDS = 20


def embed(words):
    """The word `3-x` lies on axis 3, and a word without a number is unknown."""
    vectors = np.zeros((len(words), FIELDS))
    for vector, word in zip(vectors, words, strict=True):
        if word[0].isdigit():
            vector[int(word.split("-")[0])] = 1
    return vectors


def topic(id, field, **fields):
    words = [f"{field}-{id}{letter}" for letter in "abc"]
    return Topic(id, ", ".join(words), words, **{"posts": 1000 - id} | fields)


def themes_of(hierarchy, topics):
    return {topic.id: topic.theme for topic in hierarchy.describe(topics, embed)}


def test_related_topics_share_a_theme_named_by_the_largest_and_chatter_has_none():
    topics = [topic(id, id % FIELDS) for id in range(84)]
    themes = themes_of(ThemeHierarchy(), [*topics, topic(84, 0, subject=False)])
    assert themes.pop(84) == "other" and len(set(themes.values())) == FIELDS
    assert {themes[id] for id in (1, 21, 41, 61, 81)} == {"1-1a · 1-21a · 1-41a"}


def test_unrelated_topics_are_not_put_together_to_keep_the_themes_few():
    assert len(set(themes_of(ThemeHierarchy(), [topic(id, id) for id in range(17)]).values())) == 17


def test_a_newborn_joins_the_nearest_theme_after_a_restart_and_moves_no_other():
    hierarchy, topics = ThemeHierarchy(), [topic(id, id % FIELDS) for id in range(84)]
    before = themes_of(hierarchy, topics)
    after = themes_of(ThemeHierarchy.load(hierarchy.save()), [*topics, topic(90, 7)])
    assert after == before | {90: before[7]}


def test_a_codebook_takes_topics_by_words_or_by_id_through_merges():
    codebook = parse_codebook('[sky]\nwords = ["1-star", "unheard"]\n[sea]\ntopics = [2, 4]')
    topics = [topic(0, 1), topic(1, 2), topic(2, 1), topic(3, 5), topic(4, 6, merged_into=3)]
    hierarchy = ThemeHierarchy.load(ThemeHierarchy(codebook).save())
    assert themes_of(hierarchy, topics) == {0: "sky", 1: "other", 2: "sea", 3: "sea", 4: "sea"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has 0 themes"),
        ("[sky]", "neither words nor topics"),
        ('[sky]\nword = ["star"]', "unknown field `word`"),
        ('[sky]\nwords = "star"', r"\[sky\] needs words"),
        ('[Other]\nwords = ["star"]', "other is kept"),
        ("[sky\n", "line 1"),
    ],
)
def test_a_bad_codebook_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_codebook(text)


@pytest.mark.parametrize(("second", "cause"), [(0, "under both sky and sea"), (9, "no such topic")])
def test_a_listed_topic_must_exist_and_have_one_theme(second, cause):
    with pytest.raises(MumdError, match=cause):
        check_topics(parse_codebook(f"sky.topics = [0]\nsea.topics = [{second}]"), [topic(0, 1)])
