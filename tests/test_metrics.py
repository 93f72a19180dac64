"""Metrics agree with closed forms, SciPy and scikit-learn, and the plots show what they are given."""

import io

import numpy as np
import pytest
import scipy.stats
import sklearn.metrics

from spore import metrics, plots
from spore.forests import Grid

TRUTH = np.array([[20.0, 10], [-30, 5], [2, 1], [0, 25]])
PREDICTION = np.array([[-19.0, -9], [-28, 5], [-2, -1], [0, -3]])


def test_errors_match_sums_done_on_paper():
    assert metrics.mae(TRUTH, PREDICTION).tolist() == [45 / 4, 49 / 4]
    assert metrics.cmae(TRUTH, PREDICTION) == 47 / 4
    assert metrics.constant_cmae([1, 2, 9]) == pytest.approx(8 / 3)
    assert metrics.share_under(TRUTH, PREDICTION, [0, 1, 3, 14, 29]).tolist() == [0, 0.25, 0.5, 0.75, 1]


def test_only_a_large_angle_predicted_near_its_negative_is_a_mirror_flip():
    assert metrics.mirror_flips(TRUTH, PREDICTION) == 0.25


def test_confusion_matrix_matches_scikit_learn():
    truth, prediction = np.random.default_rng(0).choice(["fist", "open", "v"], (2, 200))
    classes, counts = metrics.confusion_matrix(truth, prediction)
    assert np.array_equal(counts, sklearn.metrics.confusion_matrix(truth, prediction, labels=classes))


@pytest.mark.parametrize("n", [2, 3, 30, 3000, 200_000])
def test_paired_test_matches_scipy(n):
    first, second = np.random.default_rng(n).normal(size=(2, n, 5))
    second += np.array([0, 1, 2.5, 6, 30]) / np.sqrt(n)
    expected = scipy.stats.ttest_rel(first, second).pvalue
    assert metrics.paired_t_test(first, second) == pytest.approx(expected, rel=1e-6, abs=0)


def test_equal_errors_do_not_differ_and_a_constant_gap_does():
    assert metrics.paired_t_test([1, 2, 3], [1, 2, 3]) == 1
    assert metrics.paired_t_test([1, 2, 3], [2, 3, 4]) == 0


def test_shapes_that_would_broadcast_and_missing_values_are_refused():
    with pytest.raises(ValueError, match="one shape"):
        metrics.cmae(np.zeros(4), np.zeros((4, 1)))
    with pytest.raises(ValueError, match="NaN"):
        metrics.cmae([1, 2], [1, np.nan])


def test_plots_hold_the_data():
    curve = plots.error_curves(TRUTH, {"ours": PREDICTION}).axes[0].lines[0]
    assert np.interp([2, 20], *curve.get_data()).tolist() == [25, 75]
    points = plots.true_against_predicted(TRUTH, PREDICTION).axes[1].collections[0].get_offsets()
    assert points.tolist() == [[10, -9], [5, 5], [1, -1], [25, -3]]
    figure = plots.confusion_matrix(["$\\a$", "$\\a$", "b"], ["$\\a$", "b", "b"])
    assert figure.axes[0].images[0].get_array().tolist() == [[50, 50], [0, 100]]
    figure.savefig(io.BytesIO())  # a name that looks like a broken formula is drawn as it is


def test_a_heat_map_has_azimuth_across_and_elevation_up():
    grid = Grid((-40, -20), (40, 20), (20, 10))
    mesh = plots.posteriors(grid, grid.gaussian(np.array([[22.0, -10]]), 3)).axes[0].collections[0]
    row, column = np.unravel_index(mesh.get_array().argmax(), mesh.get_array().shape)
    corners = mesh.get_coordinates()[row : row + 2, column : column + 2]
    assert np.asarray(corners).mean((0, 1)) == pytest.approx([22, -10], abs=2.5)
