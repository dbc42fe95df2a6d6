import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.calibration import calibration_curve
from statsmodels.stats.proportion import confint_proportions_2indep

from arbordx.errors import InputError
from arbordx.metrics import calibration_intercept, calibration_slope, net_benefit
from arbordx.metrics.clinical import (
    calibration_bins,
    likelihood_ratios,
    predictive_values,
    treat_all_benefit,
)
from arbordx.metrics.estimate import Z

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

RISKS = expit(np.random.default_rng(0).normal(-1, 2, 300))
TRUTH = np.random.default_rng(1).random(300) < expit(0.4 + 0.7 * logit(RISKS))


def triple(estimate):
    return estimate.value, estimate.low, estimate.high


def test_likelihood_ratios_match_statsmodels():
    for found, (a, b) in zip(likelihood_ratios(45, 5, 20, 80), [(45, 20), (5, 80)], strict=True):
        interval = confint_proportions_2indep(a, 50, b, 100, method="log", compare="ratio")
        assert triple(found) == pytest.approx((a / 50 / (b / 100), *interval))


def test_predictive_values_follow_mercaldos_formulas():
    se, sp, p = 0.9, 0.8, 0.03
    ppv, npv = se * p / (se * p + (1 - sp) * (1 - p)), 1 / (1 + (1 - se) * p / (sp * (1 - p)))
    variances = (1 - se) / se / 50 + sp / (1 - sp) / 100, se / (1 - se) / 50 + (1 - sp) / sp / 100
    found = predictive_values(45, 5, 20, 80, p)
    for estimate, value, variance in zip(found, (ppv, npv), variances, strict=True):
        expected = expit(logit(value) + np.array([0, -Z, Z]) * np.sqrt(variance))
        assert triple(estimate) == pytest.approx(expected)


def test_a_faultless_test_has_limits_on_the_open_side():
    positive, negative = likelihood_ratios(20, 0, 0, 30)
    assert (positive.value, positive.high) == (None, None)
    assert 1 < positive.low < 30
    assert "infinite" in positive.reason
    assert negative.value == negative.low == 0 < negative.high < 1
    for found in predictive_values(20, 0, 0, 30, 0.1):
        assert 0.1 < found.low < found.value == found.high == 1


def test_a_fraction_of_an_error_does_not_blow_up_the_interval():
    nearly, faultless = likelihood_ratios(20, 0, 0.01, 29.99)[0], likelihood_ratios(20, 0, 0, 30)[0]
    assert nearly.value == pytest.approx(3000)
    assert nearly.low == pytest.approx(faultless.low, rel=0.05)


@pytest.mark.parametrize(
    ("counts", "reason"), [((0, 0, 3, 4), "both classes"), ((0, 5, 0, 4), "tested positive")]
)
def test_ratios_without_patients_are_undefined(counts, reason):
    for found in (likelihood_ratios(*counts)[0], predictive_values(*counts, 0.2)[0]):
        assert triple(found) == (None, None, None)
        assert reason in found.reason


def test_net_benefit_matches_dcurves():
    dcurves = pytest.importorskip("dcurves")
    thresholds, risks = np.arange(1, 20) / 20, np.round(RISKS, 1)
    frame = pd.DataFrame({"ill": TRUTH.astype(int), "risk": risks})
    curves = dcurves.dca(data=frame, outcome="ill", modelnames=["risk"], thresholds=thresholds)
    expected = {name: curve["net_benefit"].to_numpy() for name, curve in curves.groupby("model")}
    assert net_benefit(TRUTH, risks, thresholds) == pytest.approx(expected["risk"])
    assert treat_all_benefit(TRUTH, thresholds) == pytest.approx(expected["all"])


def test_a_patient_at_the_threshold_is_treated():
    found = net_benefit([1, 0, 0, 1], [0.2, 0.2, 0.1, 0.9], [0, 0.2, 1])
    np.testing.assert_allclose(found, [0.5, (2 - 0.25) / 4, np.nan])


@pytest.mark.parametrize("groups", [None, np.arange(300) // 4])
def test_calibration_slope_and_intercept_match_statsmodels(groups):
    options = {} if groups is None else {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    y, binomial = TRUTH.astype(float), sm.families.Binomial()
    oracles = {
        calibration_slope: sm.GLM(y, sm.add_constant(logit(RISKS)), binomial),
        calibration_intercept: sm.GLM(y, np.ones(300), binomial, offset=logit(RISKS)),
    }
    for function, oracle in oracles.items():
        fitted, found = oracle.fit(tol=1e-13, **options), function(TRUTH, RISKS, groups)
        assert triple(found) == pytest.approx((fitted.params[-1], *fitted.conf_int()[-1]), abs=1e-7)
        assert found.reason is None


@pytest.mark.parametrize("function", [calibration_slope, calibration_intercept])
def test_risks_of_exactly_0_or_1_are_moved_and_that_is_stated(function):
    truth = [0, 1, 0, 1, 1]
    found = function(truth, [0, 0.3, 0.6, 0.9999, 1])
    assert triple(found) == triple(function(truth, [0.001, 0.3, 0.6, 0.9999, 0.9999]))
    assert "2 of 5" in found.reason


@pytest.mark.parametrize(
    ("truth", "risks", "reason"),
    [
        ([0, 0, 1, 1], [0.1, 0.2, 0.7, 0.8], "separate"),
        ([0, 0, 1, 1], [0.1, 0.5, 0.5, 0.8], "separate"),
        ([1, 1, 0, 0], [0.1, 0.2, 0.7, 0.8], "separate"),
        ([0, 0, 1, 1], [0.4] * 4, "same risk"),
        ([1, 1], [0.1, 0.2], "both classes"),
    ],
)
def test_a_slope_that_does_not_exist_is_undefined(truth, risks, reason):
    found = calibration_slope(truth, risks)
    assert found.value is None
    assert reason in found.reason


def test_the_rows_of_one_patient_give_no_calibration_interval():
    found = calibration_intercept(TRUTH, RISKS, np.zeros(300))
    assert triple(found) == (calibration_intercept(TRUTH, RISKS).value, None, None)


def test_bins_match_scikit_learns_quantile_bins():
    observed, mean_risks = calibration_curve(TRUTH, RISKS, n_bins=10, strategy="quantile")
    bins = calibration_bins(TRUTH, RISKS)
    assert [b.observed.value for b in bins] == pytest.approx(observed)
    assert [b.mean_risk for b in bins] == pytest.approx(mean_risks)


def test_equal_risks_share_a_bin():
    assert [b.rows for b in calibration_bins(TRUTH, np.arange(300) >= 280)] == [280, 20]
    assert calibration_bins([], []) == ()


def test_percentages_are_refused():
    with pytest.raises(InputError, match="between 0 and 1"):
        net_benefit([0, 1], [20, 80], [0.1])
    with pytest.raises(InputError, match="prevalence"):
        predictive_values(1, 1, 1, 1, 35)
