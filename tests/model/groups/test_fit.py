import numpy as np
import pytest

from mumd.model.groups.fit import fit_groups


def crowd(tastes, users, seed):
    """User n favours the topics of taste n, counted round."""
    random, odds = np.random.default_rng(seed), np.full((users, 12), 0.1)
    for user in range(users):
        odds[user, tastes[user % len(tastes)]] = 8
    return [f"user{number}" for number in range(users)], np.array([random.dirichlet(row) for row in odds])


def fit(users, shares, previous=None, count=None, seed=0):
    return fit_groups(users, shares, np.ones(shares.shape[1], np.bool_), previous, count, seed, None)


def ids_by_taste(groups):
    return {frozenset(group.topics[:2]): group.id for group in groups}


@pytest.mark.parametrize("users", [90, 4500])
def test_groups_are_counted_and_given_typical_members(users):
    groups = fit(*crowd([[0, 1], [2, 3], [4, 5]], users, 0))[1]
    assert set(ids_by_taste(groups)) == {frozenset({0, 1}), frozenset({2, 3}), frozenset({4, 5})}
    for group in groups:
        assert {int(name[4:]) % 3 for name in group.members} == {min(group.topics[:2]) // 2}
        assert group.share == pytest.approx(100 / 3, abs=1)


def test_groups_keep_their_ids_and_a_new_one_gets_a_new_id():
    tastes = [[0, 1], [2, 3], [4, 5]]
    part, before, _ = fit(*crowd(tastes, 120, 0))
    _, after, history = fit(*crowd([*tastes, [6, 7]], 120, 1), part, count=4, seed=5)
    assert ids_by_taste(after) == ids_by_taste(before) | {frozenset({6, 7}): 3}
    assert sum(users for *_, users in history[-1].flows) == 120


def test_a_large_crowd_without_clear_groups_keeps_those_that_it_has():
    random, part, ids = np.random.default_rng(0), None, set()
    users, odds = [f"user{number}" for number in range(3000)], 1 / np.arange(4, 44)
    tastes = random.dirichlet(odds, len(users))
    for _ in range(10):
        part, groups, _ = fit(users, np.array([random.multinomial(20, own) / 20 for own in tastes]), part)
        ids.add(frozenset(group.id for group in groups))
    assert len(ids) == 1


def test_chatter_never_names_a_group():
    users, shares = crowd([[0, 1], [2, 3], [4, 5]], 90, 0)
    groups = fit_groups(users, shares, np.arange(12) % 2 == 0, None, 3, 0, None)[1]
    assert sorted(group.topics[0] for group in groups) == [0, 2, 4]
    assert all(topic % 2 == 0 for group in groups for topic in group.topics)
