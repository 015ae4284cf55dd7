import numpy as np
import polars as pl
import pytest

import mumd
from mumd.errors import MumdError
from mumd.query.users import index_refresh
from mumd.query.users.index import highest
from tests.helpers import counts_in, flags, post_counts
from tests.helpers import mumd as run_mumd
from tests.query.conftest import FOOD, SPACE


def test_similar_users_are_the_true_nearest(profiles):
    table = profiles.frame("profiles")
    roots = np.sqrt(table.select(pl.selectors.starts_with("topic_")).to_numpy() / 100)
    likeness = table.select("user", likeness=roots @ roots[table["user"].index_of("wonk_1")])
    expected = likeness.filter(pl.col("user") != "wonk_1").sort("likeness", descending=True).head(10)
    found = profiles.similar("wonk_1")
    assert [one.user for one in found] == expected["user"].to_list()
    assert [one.similarity for one in found] == pytest.approx(expected["likeness"].to_list(), abs=1e-5)


@pytest.mark.parametrize("size", [0, 5, 50_000])
@pytest.mark.parametrize("levels", [1, 3, 10**6])
def test_the_best_of_a_crowd_are_those_that_a_full_sort_gives(size, levels):
    dice = np.random.default_rng(0)
    scores = dice.integers(levels, size=size).astype(np.float32)
    ranked = [row for row in np.argsort(-scores, kind="stable").tolist() if scores[row] > 0]
    for count in (1, 10, 1000):
        assert highest(scores, count).tolist() == ranked[:count]


def test_one_post_does_not_top_an_audience(warm_place):
    posts = [("once", SPACE), *[("five", SPACE)] * 5, *[("often", SPACE)] * 60, *[("often", FOOD)] * 40]
    mumd.replay([{"user": user, "text": text} for user, text in posts], frozen=True, **warm_place)
    with mumd.Profiles(**warm_place) as profiles:
        topic = profiles["once"].topics[0].id
        assert [one.user for one in profiles.audience(topic)] == ["often", "five"]
        assert [one.user for one in profiles.audience(topic, min_posts=1)] == ["often", "five", "once"]


def test_a_stale_index_never_names_a_forgotten_user(warm_place, posts, monkeypatch):
    monkeypatch.setattr(index_refresh, "_ALWAYS_FRESH", 0)
    monkeypatch.setattr(index_refresh, "_CHECK_SECONDS", 600)
    mumd.replay(posts, frozen=True, **warm_place)
    with mumd.Profiles(**warm_place) as profiles:
        nearest, *others = profiles.similar("wonk_1")
        run_mumd("forget", nearest.user, *flags(warm_place))
        assert profiles.similar("wonk_1", limit=9) == others


def test_a_user_who_changes_subject_has_moved(warm_place):
    def posts(user, year, text):
        return [{"user": user, "time": f"{year}-01-01T00:00:00Z", "text": text}] * 20

    steady = posts("steady", 2023, SPACE) + posts("steady", 2024, SPACE)
    mumd.replay(steady + posts("mover", 2023, SPACE) + posts("mover", 2024, FOOD), frozen=True, **warm_place)
    with mumd.Profiles(**warm_place) as profiles:
        assert profiles["steady"].moved < 0.01 and profiles["mover"].moved > 0.5
        assert profiles.rank([SPACE, FOOD], user="mover", recent=True)[0].text == FOOD


def test_texts_are_ranked_for_a_user_and_for_a_group(profiles):
    for user, best in [("stargazer_1", SPACE), ("homebody_1", FOOD)]:
        assert profiles.rank([SPACE, FOOD, "zzzz"], user=user)[0].text == best
        assert profiles.rank([SPACE, FOOD, "zzzz"], group=profiles[user].group)[0].text == best
    with pytest.raises(MumdError, match="either a user or a group"):
        profiles.rank([SPACE])


def test_a_text_with_no_known_word_gets_no_topic(profiles):
    known, unknown = profiles.classify([SPACE, "zzzz"])
    assert sum(topic.share for topic in known.topics) == pytest.approx(100) and unknown.topics == []


def test_associations_are_correlations_across_regular_users(profiles):
    best, table = profiles.associations()[0], profiles.frame("profiles").filter(pl.col("posts") >= 5)
    expected = table.select(pl.corr(f"topic_{best.topic}", f"topic_{best.other}")).item()
    assert best.correlation == pytest.approx(expected, abs=1e-4) and expected > 0.2


def test_each_fit_of_the_groups_accounts_for_its_sample(profiles):
    history = profiles.group_history()
    assert len(history) > 1 and {size.group for size in history[-1].groups} == {
        g.id for g in profiles.groups()
    }
    for fit in history:
        assert sum(size.share for size in fit.groups) == pytest.approx(100)


@pytest.mark.parametrize("given", [lambda posts: posts, lambda posts: iter(posts.to_dicts())])
def test_a_frame_or_an_iterable_is_replayed_like_a_file(warm_place, posts, given):
    mumd.replay(given(posts), frozen=True, **warm_place)
    assert post_counts(warm_place) == counts_in(posts)
