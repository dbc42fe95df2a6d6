import math

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from arbordx.errors import InputError
from arbordx.metrics import auc, delong_auc, delong_test
from arbordx.metrics.estimate import Z
from arbordx.metrics.roc import placements, roc_points

pytestmark = pytest.mark.filterwarnings("error")


def pair_wins(truth, scores):
    """cases x controls: 1 where the case is higher, a half on a tie."""
    return (np.sign(scores[truth, None] - scores[~truth]) + 1) / 2


def tied_sample(seed, n=60):
    random = np.random.default_rng(seed)
    truth = random.permutation(n) < n // 3
    return truth, np.round(random.normal(truth), 1)


@pytest.mark.parametrize("seed", range(5))
def test_auc_and_placements_equal_pair_counting(seed):
    truth, scores = tied_sample(seed)
    wins, placed = pair_wins(truth, scores), placements(truth, scores)
    assert auc(truth, scores) == pytest.approx(wins.mean())
    assert placed[truth] == pytest.approx(wins.mean(axis=1))
    assert placed[~truth] == pytest.approx(wins.mean(axis=0))


def test_the_curve_equals_scikit_learns():
    truth, scores = tied_sample(0)
    expected = roc_curve(truth, scores, drop_intermediate=False)
    np.testing.assert_allclose(roc_points(truth, scores), expected)


def test_a_score_that_runs_the_wrong_way_is_not_flipped():
    truth, scores = [1, 1, 0, 0], [0.1, 0.3, 0.2, 0.4]
    assert auc(truth, scores) == delong_auc(truth, scores).value == 0.25


def test_a_tiny_score_is_not_tied_with_zero():
    truth, scores = [1, 1, 0], [1e-12, 0, 0]
    fpr, tpr, _ = roc_points(truth, scores)
    assert auc(truth, scores) == 0.75
    assert list(zip(fpr, tpr, strict=True)) == [(0, 0), (0, 0.5), (1, 1)]


@pytest.mark.parametrize("truth", [[], [0, 0], [1, 1]])
def test_one_class_is_undefined_with_a_reason(truth):
    scores = np.arange(len(truth))
    assert math.isnan(auc(truth, scores))
    assert np.isnan(roc_points(truth, scores)[:2]).any()
    assert delong_auc(truth, scores).value is None
    assert "both classes" in delong_auc(truth, scores).reason
    assert math.isnan(delong_test(truth, scores, -scores).p_value)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ("mean radius", (0.9375165160, 0.9170206709, 0.9580123612)),
        ("mean texture", (0.7758244807, 0.7371459378, 0.8145030237)),
        ("mean smoothness", (0.7220416468, 0.6803605563, 0.7637227374)),
        ("texture error", (0.5115942603, 0.4638543460, 0.5593341747)),
    ],
)
def test_the_plain_interval_matches_proc_1_18(wdbc, column, expected):
    X, y = wdbc
    found = delong_auc(y, X[column], scale="plain")
    assert (found.value, found.low, found.high) == pytest.approx(expected, abs=1e-8)


def test_the_paired_test_matches_proc_1_18(wdbc):
    X, y = wdbc
    found = delong_test(y, X["mean texture"], X["mean smoothness"])
    expected = (0.7758244807 - 0.7220416468, 1.713344937, 0.08664909979)
    assert (found.difference, found.statistic, found.p_value) == pytest.approx(expected, abs=1e-8)


def test_the_logit_interval_has_the_same_variance_on_another_scale():
    plain, logit = (delong_auc(*tied_sample(1), scale=scale) for scale in ("plain", "logit"))
    width = math.log(logit.high / (1 - logit.high) * (1 - logit.low) / logit.low)
    assert width * plain.value * (1 - plain.value) == pytest.approx(plain.high - plain.low)


def test_clustered_variance_follows_obuchowskis_formula():
    truth, scores = tied_sample(2, n=90)
    groups = np.random.default_rng(0).integers(25, size=90)
    wins = pair_wins(truth, scores)
    (m, n), centred = wins.shape, wins - wins.mean()
    a = np.bincount(groups[truth], centred.mean(axis=1), minlength=25)
    b = np.bincount(groups[~truth], centred.mean(axis=0), minlength=25)
    with_cases, with_controls, total = (
        len(set(g)) for g in (groups[truth], groups[~truth], groups)
    )
    s10 = with_cases / ((with_cases - 1) * m) * (a @ a)
    s01 = with_controls / ((with_controls - 1) * n) * (b @ b)
    s11 = total / (total - 1) * (a @ b)
    found = delong_auc(truth, scores, groups=groups, scale="plain")
    variance = ((found.value - found.low) / Z) ** 2
    assert variance == pytest.approx(s10 / m + s01 / n + 2 * s11 / (m * n))


def test_copies_of_a_patient_add_no_certainty():
    (truth, a), (_, b) = tied_sample(3), tied_sample(4)
    twice = np.tile(np.arange(60), 2)
    names = [f"patient {number}" for number in twice]
    assert delong_auc(truth[twice], a[twice], groups=names).low == pytest.approx(
        delong_auc(truth, a).low
    )
    assert delong_test(truth[twice], a[twice], b[twice], groups=names).p_value == pytest.approx(
        delong_test(truth, a, b).p_value
    )


def test_150_000_rows_give_a_narrow_interval_in_range():
    found = delong_auc(*tied_sample(0, n=150_000))
    assert 0.75 < found.low < found.value < found.high < 0.77


def test_one_case_gives_a_value_but_no_interval():
    truth, scores = [1, 0, 0], np.array([2, 1, 3])
    found = delong_auc(truth, scores)
    assert (found.value, found.low, found.high) == (0.5, None, None)
    assert "two patients" in found.reason
    assert math.isnan(delong_test(truth, scores, -scores).p_value)


@pytest.mark.parametrize("scale", ["logit", "plain"])
@pytest.mark.parametrize(("slope", "value"), [(1, 1), (-1, 0), (0, 0.5)])
def test_perfect_separation_and_constant_scores_keep_a_real_interval(scale, slope, value):
    found = delong_auc(np.arange(30) >= 20, slope * np.arange(30), scale=scale)
    assert 0 <= found.low <= found.value == value <= found.high <= 1
    assert found.high - found.low > 0.25


def test_scores_in_the_same_order_do_not_differ():
    truth, scores = tied_sample(0)
    assert delong_test(truth, scores, 2 * scores).p_value == 1


def test_a_perfect_score_on_three_cases_is_no_proof_against_a_constant():
    assert delong_test(np.arange(9) > 5, np.arange(9), np.zeros(9)).p_value == 0.25


@pytest.mark.parametrize(
    ("truth", "scores", "options", "message"),
    [
        ([1, 2], [0, 1], {}, "only 0 and 1"),
        (["M", "B"], [0, 1], {}, "only numbers"),
        ([0, 1], [0, np.nan], {}, "missing values"),
        ([0, 1], [0, np.inf], {}, "infinity"),
        ([0, 1], [0, 1, 2], {}, "shapes must be equal"),
        ([0, 1], [[1, 0], [0, 1]], {}, "one value a row"),
        ([0, 1], [0, 1], {"groups": [1]}, "groups has shape"),
        ([0, 1], [0, 1], {"groups": ["a", None]}, "name its patient"),
        ([0, 1], [0, 1], {"scale": "logits"}, "Did you mean 'logit'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(truth, scores, options, message):
    with pytest.raises(InputError, match=message):
        delong_auc(truth, scores, **options)
