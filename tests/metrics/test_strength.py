import numpy as np
import pytest

from arbordx.metrics.strength import ClassBounds, breiman_bound, class_bounds


def random_votes(seed):
    random = np.random.default_rng(seed)
    y = random.integers(0, 2, 200)
    votes = (random.random((61, 200)) < random.beta(2 + 4 * y, 6 - 4 * y)).astype(np.int16)
    return np.where(random.random(votes.shape) < 0.63, -1, votes), y


def test_class_strength_and_correlation_equal_their_definitions():
    votes, y = random_votes(0)
    masked = np.ma.masked_less(votes, 0)
    scores = 2 * masked.mean(axis=0) - 1
    bounds = class_bounds(votes, y, positive=1)
    found = [
        (-bounds.strength_negative, bounds.correlation_negative),
        (bounds.strength_positive, bounds.correlation_positive),
    ]
    for label in (0, 1):
        mean_sd = (2 * masked[:, y == label].std(axis=1)).mean()
        own = scores[y == label]
        assert found[label] == pytest.approx((own.mean(), own.var() / mean_sd**2))
    assert class_bounds(votes, y, positive=0).strength_positive == bounds.strength_negative


def test_the_three_regions_follow_cantellis_inequality():
    bounds = ClassBounds(0.8, 0.6, 0.25, 0.5)
    v0, v1, t = 0.25 * 0.36, 0.5 * 0.64, np.array([0.9, 0.1, -0.9])
    a, b = (t + 0.8) ** 2, (t - 0.6) ** 2
    fpr_low, fpr_high = bounds.fpr_bounds(t)
    tpr_low, tpr_high = bounds.tpr_bounds(t)
    assert fpr_high == pytest.approx([*(v0 / (v0 + a))[:2], 1])
    assert fpr_low == pytest.approx([0, 0, a[2] / (v0 + a[2])])
    assert tpr_high == pytest.approx([v1 / (v1 + b[0]), 1, 1])
    assert tpr_low == pytest.approx([0, *(b / (v1 + b))[1:]])


@pytest.mark.parametrize("seed", range(10))
def test_out_of_bag_rates_lie_within_the_bounds(seed):
    votes, y = random_votes(seed)
    scores = 2 * np.ma.masked_less(votes, 0).mean(axis=0).data - 1
    bounds, t = class_bounds(votes, y, positive=1), np.linspace(-1, 1, 41)
    for label, (low, high) in enumerate([bounds.fpr_bounds(t), bounds.tpr_bounds(t)]):
        rate = (scores[y == label] >= t[:, None]).mean(axis=1)
        assert ((low <= rate) & (rate <= high)).all()


def test_bounds_are_undefined_for_a_forest_that_is_backwards_or_never_varies():
    votes, y = random_votes(0)
    backwards = class_bounds(votes, 1 - y, positive=1)
    assert "no higher" in backwards.undefined_reason
    assert np.isnan(backwards.roc_lower_bound()).all()
    assert np.isnan(breiman_bound(votes, 1 - y, 2)[2])
    assert "do not vary" in class_bounds(np.tile(y, (5, 1)), y, positive=1).undefined_reason
