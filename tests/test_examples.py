import ast
import runpy
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from arbordx.metrics import corrected_t_test

EXAMPLES = Path(__file__).parents[1] / "examples"
# For each script: the first file that it needs, and the tables and figures of its paper.
STUDIES = {
    "a_improved_forest": (
        "wdbc.data",
        "table2_thresholds_and_bounds table3_correlation_search table4_data table5_trees "
        "table6_mtry table7_methods",
        "figure2_scores figure3_roc_bound figure4_roc_other_sets figure5_thresholds "
        "figure6_roc_wdbc",
    ),
    "b_combined_forest": (
        "breast-cancer-wisconsin.data",
        "table2_features_Wisconsin table3_features_wireless table4_features_car "
        "table5_cross_validation table6_held_out_Wisconsin table7_held_out_wireless "
        "table8_held_out_car",
        "figures2-4_11_classes_car figure5_sizes_Wisconsin figures6-10_confusion",
    ),
    "c_single_trees": (
        "wdbc.data",
        "cases diagnoses_default held_out leaf_sizes errors",
        "figure_entropy figure_leaf_sizes tree_default/figures/tree tree_tuned/figures/tree "
        "tree_pruned/figures/tree",
    ),
    "d_multi_label": (
        "CHD_49.arff",
        "table1_metrics_CHD_49 table1_tests_CHD_49 label_accuracy_emotions rules_emotions",
        "figure1_labels_CHD_49 figures2-3_sweep_CHD_49 figures2-3_sweep_emotions",
    ),
    "e_boosted_spectra": (
        "ovariancancer_obs.csv.gz",
        "ranking errors_by_round models",
        "figure1_resubstitution figure2_holdout figure_margins figure_spectra",
    ),
}


@pytest.fixture
def common(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", ["study", "--data", "none", "--out", str(tmp_path)])
    return import_module("common")


@pytest.fixture
def run(common, monkeypatch):
    def run_script(name, data, out):
        monkeypatch.setattr(sys, "argv", [name, "--data", str(data), "--out", str(out), "--quick"])
        runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")

    return run_script


@pytest.mark.parametrize("name", STUDIES)
def test_a_quick_run_writes_the_papers_tables_and_figures(name, run, shared, tmp_path):
    run(name, shared / "data", tmp_path)
    _, tables, figures = STUDIES[name]
    for table in tables.split():
        numbers = pd.read_csv(tmp_path / f"{table}.csv", index_col=0).select_dtypes("number")
        assert numbers.notna().any(axis=None), table
    for figure in figures.split():
        (picture,) = tmp_path.glob(f"{figure}.*")
        assert picture.stat().st_size > 1000
    claims = pd.read_csv(tmp_path / "claims.csv")
    assert ((claims["low"] <= claims["measured"]) & (claims["measured"] <= claims["high"])).all()
    assert set(claims["verdict"]) == {"not judged in a quick run"}


@pytest.mark.parametrize("name", STUDIES)
def test_a_missing_file_is_named_with_where_it_is_published(name, run, common, tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        run(name, tmp_path, tmp_path / "out")
    file = STUDIES[name][0]
    source = next(source for path, source in common.SOURCES.items() if path.endswith(file))
    assert stop.value.code == 2
    assert f"{file} is missing. It is in {source}." in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_examples_use_only_public_names(script):
    for node in ast.walk(ast.parse(script.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("arbordx"):
            assert node.module in ("arbordx", "arbordx.metrics")
            public = {*import_module(node.module).__all__, "metrics"}
            assert {alias.name for alias in node.names} <= public
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self":
            assert not node.attr.startswith("_")


def test_an_interval_ends_where_the_corrected_test_becomes_significant(common):
    gains = pd.Series(np.random.default_rng(0).normal(size=30))
    for end in common.interval(gains, common.Over("folds", 1 / 9)):
        assert corrected_t_test(gains - end, 1 / 9).p_value == pytest.approx(0.05)


@pytest.mark.parametrize(
    ("kind", "centre", "paper", "verdict"),
    [
        ("gain", 3, 3, "holds"),
        ("gain", 3, np.nan, "holds"),
        ("gain", 3, 9, "holds, but smaller"),
        ("gain", 0, np.nan, "not shown"),
        ("gain", 0, 0.1, "not shown"),
        ("gain", 0, 9, "ruled out at that size"),
        ("gain", -3, 9, "reversed"),
        ("value", 3, 3.9, "in our range"),
        ("value", 3, 9, "ours lower"),
        ("value", 3, 0, "ours higher"),
    ],
)
def test_a_verdict_follows_from_the_interval(kind, centre, paper, verdict, common, tmp_path):
    study = common.Study("", [])
    values = pd.Series(centre + np.linspace(-1, 1, 21))
    getattr(study, f"claim_{kind}")("a claim", values, common.SEEDS, paper)
    study.finish()
    assert pd.read_csv(tmp_path / "claims.csv")["verdict"].item() == verdict


def test_models_that_never_differ_are_said_not_to(common, tmp_path):
    study = common.Study("", [])
    study.claim_gain("a claim", pd.Series([0.0, 0.0, 0.0]), common.SEEDS)
    study.finish()
    assert pd.read_csv(tmp_path / "claims.csv")["verdict"].item() == "no difference in any run"


def test_runs_keep_each_models_own_figures_and_order(common):
    scores = {(run, m): {"error": 10 * run + len(m)} for run in (0, 1) for m in ("zzz", "a")}
    runs = common.by_run(scores)
    assert list(runs["error"].to_dict("list").items()) == [("zzz", [3, 13]), ("a", [1, 11])]
    assert common.summary(runs)["error", "mean"].to_dict() == {"zzz": 8, "a": 6}
