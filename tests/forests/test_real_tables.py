"""The README's figures on tables, checked on the benchmark's own tables at a size that takes seconds."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from quantile_forest import RandomForestQuantileRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import mean_pinball_loss

import spore

TABLES = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "tables" / "datasets.py"))
LEVELS = (np.arange(20) + 0.5) / 20


def error(forest, task, as_frames=False):
    X, y, X_test, y_test = replace(task, max_rows=1000).split(0, as_frames)
    predicted = forest.set_params(n_estimators=40, n_jobs=1, random_state=0).fit(X, y).predict(X_test)
    return np.mean(predicted != y_test) if task.is_label else np.sqrt(np.mean((predicted - y_test) ** 2))


@pytest.mark.parametrize(
    ("tasks", "as_frames", "most"),
    [(TABLES["NUMBERS"] + TABLES["LABELS"], False, 1.02), (TABLES["WITH_TEXT"], True, 1)],
)
def test_the_default_forests_err_no_more_than_scikit_learns(tasks, as_frames, most):
    ratios = []
    for task in tasks:
        ours = spore.ForestClassifier() if task.is_label else spore.ForestRegressor()
        theirs = RandomForestClassifier() if task.is_label else RandomForestRegressor()
        ratios.append(error(ours, task, as_frames) / error(theirs, task))
    assert np.mean(ratios) < most  # the seeds alone move the mean by about 1%


def test_a_density_forests_crps_is_well_below_quantile_forests():
    ratios = []
    for task in TABLES["NUMBERS"]:
        X, y, X_test, y_test = replace(task, max_rows=1000).split(0)
        ours = spore.DensityForest(40, n_jobs=1, random_state=0).fit(X, y).predict_quantiles(X_test, LEVELS)
        X, X_test = np.nan_to_num(X, nan=-1e9), np.nan_to_num(X_test, nan=-1e9)
        theirs = RandomForestQuantileRegressor(40, random_state=0).fit(X, y).predict(X_test, LEVELS.tolist())
        losses = [
            sum(mean_pinball_loss(y_test, column, alpha=level) for column, level in zip(each.T, LEVELS, strict=True))
            for each in (ours, theirs)
        ]
        ratios.append(losses[0] / losses[1])
    assert np.mean(ratios) < 0.93
