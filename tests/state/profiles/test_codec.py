import numpy as np
import pytest

from mumd.model.clock import possible_times
from mumd.model.views import Topic
from mumd.query.catalogue import Catalogue
from mumd.state.profiles.codec import Sums, pad

DAY, USERS, TOPICS = 86_400.0, 5, 7
HALF_LIFE = 30 * DAY


def random_posts(count, seed=0):
    random = np.random.default_rng(seed)
    topics = np.argsort(random.random((count, TOPICS)))[:, :3].astype(np.int32)
    weights = random.dirichlet(np.ones(3), count).astype(np.float32)
    return random.integers(0, USERS, count), 1.6e9 + random.uniform(0, 200 * DAY, count), topics, weights


def stored_after(posts, batches):
    values = [None] * USERS
    for rows in batches:
        values = Sums.unpack(values).with_posts(*(column[rows] for column in posts), 1, HALF_LIFE).pack()
    return values


def table_of(values, register=None):
    register = register or [Topic(id, "", []) for id in range(TOPICS)]
    return Catalogue(register, {}, []).table(list(map(str, range(len(values)))), values)


def responsibilities(topics, weights):
    matrix = np.zeros((len(topics), TOPICS))
    np.put_along_axis(matrix, topics, weights, axis=1)
    return matrix


def test_the_lifetime_profile_is_the_papers_equations_3_to_5():
    users, _, topics, weights = posts = random_posts(300)
    table = table_of(stored_after(posts, np.array_split(np.arange(300), 9)))
    for user in range(USERS):
        sums = responsibilities(topics, weights)[users == user].sum(axis=0)
        assert 100 * table.lifetime[user] == pytest.approx(sums / sums.sum() * 100)
        assert table.posts[user] == (users == user).sum()


@pytest.mark.parametrize("seed", range(3))
def test_the_recent_profile_decays_by_the_posts_own_time_in_any_order(seed):
    users, times, topics, weights = posts = random_posts(300)
    table = table_of(stored_after(posts, np.array_split(np.random.default_rng(seed).permutation(300), 11)))
    for user in range(USERS):
        own = users == user
        sums = 0.5 ** ((times[own].max() - times[own]) / HALF_LIFE) @ responsibilities(topics, weights)[own]
        assert table.recent[user] == pytest.approx(sums / sums.sum(), rel=1e-4)


def test_a_missing_or_impossible_date_counts_towards_lifetime_only():
    times = possible_times(np.array([1.6e9, np.nan, 4.07e9, 0.0]))  # 2020, none, 2099, 1970
    posts = np.zeros(4, int), times, np.arange(4, dtype=np.int32)[:, None], np.ones((4, 1), np.float32)
    table = table_of(stored_after(posts, [[1], [0, 2], [3]])[:1])
    assert table.lifetime[0, :4].tolist() == [0.25] * 4
    assert table.recent[0, :4].tolist() == [1, 0, 0, 0]
    assert table.latest[0] == 1.6e9


def test_sums_keep_counting_past_the_limit_of_single_precision():
    huge = Sums(
        *map(np.array, ([2**25], [np.nan])), [pad(b"Name")], *map(np.array, ([1], [0], [2.0**25], [0.0]))
    )
    one = np.zeros(1, int), np.array([np.nan]), np.zeros((1, 1), np.int32), np.ones((1, 1), np.float32)
    after = Sums.unpack(Sums.unpack(huge.pack()).with_posts(*one, 1, HALF_LIFE).pack())
    assert (after.posts[0], after.lifetime[0], after.tails) == (2**25 + 1, 2**25 + 1, [pad(b"Name")])


def test_readers_see_the_sum_of_merged_topics():
    values = stored_after(random_posts(100), [np.arange(100)])
    merges = {0: 1, 1: 4}
    merged = table_of(values, [Topic(id, "", [], merged_into=merges.get(id)) for id in range(TOPICS)])
    assert merged.topics.tolist() == [2, 3, 4, 5, 6]
    assert merged.lifetime[:, 2] == pytest.approx(table_of(values).lifetime[:, [0, 1, 4]].sum(axis=1))
