import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from mumd.model.clustering.gap_statistic import gap_statistic
from mumd.model.clustering.kmeans import KMeans


def planted(count, seed=0):
    random = np.random.default_rng(seed)
    truth = np.arange(60 * count) % count
    return random.normal(size=(count, 24))[truth] + 0.25 * random.normal(size=(len(truth), 24)), truth


@pytest.mark.parametrize("count", [4, 9, 22])
def test_the_elbow_recovers_a_planted_number(count):
    points, truth = planted(count)
    means = KMeans(points, seed=0)
    curve = means.curve(64)
    assert (curve.elbow, curve.is_sharp) == (count, True)
    assert adjusted_rand_score(truth, means.refine(curve.centres_at(count), 10).labels) == 1


@pytest.mark.parametrize("count", [1, 4, 9, 22])
def test_the_gap_statistic_recovers_a_planted_number(count):
    assert gap_statistic(planted(count)[0], range(1, 30), seed=0).choice[0] == count


def test_noise_has_no_sharp_elbow():
    assert not KMeans(np.random.default_rng(0).normal(size=(1000, 24)), seed=0).curve(64).is_sharp
