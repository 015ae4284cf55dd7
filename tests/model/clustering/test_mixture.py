import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from mumd.model.clustering.mixture import VARIANCE_FLOOR, Mixture


@pytest.fixture
def points():
    """Four clouds that overlap, so that responsibilities are far from one-hot."""
    random = np.random.default_rng(0)
    centres, widths = random.normal(size=(4, 6)), random.uniform(0.6, 1.5, (4, 6))
    clouds = random.choice(4, 3000, p=[0.4, 0.3, 0.2, 0.1])
    return (centres[clouds] + widths[clouds] * random.normal(size=(3000, 6))).astype(np.float32)


@pytest.fixture
def mixture(points):
    return Mixture.start(points, np.digitize(points[:, 0], [-1, 0, 1]), pooling=0)


def reference(mixture):
    return GaussianMixture(
        len(mixture),
        covariance_type="diag",
        reg_covar=VARIANCE_FLOOR,
        max_iter=1,
        weights_init=mixture.shares,
        means_init=mixture.means,
        precisions_init=1 / mixture.variances,
    )


def test_a_step_of_em_and_the_responsibilities_agree_with_scikit_learn(points, mixture):
    with pytest.warns(ConvergenceWarning):
        theirs = reference(mixture).fit(points.astype(float))
    ours = mixture.step(points)
    assert np.abs(ours.means - mixture.means).max() > 0.05
    np.testing.assert_allclose(ours.shares, theirs.weights_, atol=1e-5)
    np.testing.assert_allclose(ours.means, theirs.means_, atol=1e-4)
    np.testing.assert_allclose(ours.variances, theirs.covariances_, atol=1e-4)
    np.testing.assert_allclose(ours.responsibilities(points), theirs.predict_proba(points), atol=1e-4)


def test_a_step_that_keeps_the_past_weighs_it_by_its_count(points, mixture):
    fresh, online = mixture.step(points[:500]), mixture.step(points[:500], keep=0.5)
    old, new = 0.5 * mixture.counts[:, None], fresh.counts[:, None]
    np.testing.assert_allclose(
        online.means, (old * mixture.means + new * fresh.means) / (old + new), atol=1e-5
    )


@pytest.mark.parametrize("temperature", [1, 4])
def test_the_strongest_are_the_largest_responsibilities_scaled_to_one(points, mixture, temperature):
    every = mixture.responsibilities(points, temperature)
    components, weights, _ = mixture.strongest(points, 3, temperature, least=0.2)
    expected = -np.sort(-every)[:, :3]
    expected[expected < 0.2 * expected[:, :1]] = 0
    np.testing.assert_allclose(weights, expected / expected.sum(1, keepdims=True), atol=1e-4)
    assert (components[:, 0] == every.argmax(1)).all() and ((components < 0) == (weights == 0)).all()


def test_copies_of_one_point_leave_every_number_finite(mixture):
    for _ in range(50):
        mixture = mixture.step(np.ones((100, 6), np.float32))
    assert np.isfinite(mixture.responsibilities(np.zeros((1, 6), np.float32))).all()
