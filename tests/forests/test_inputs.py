"""Awkward tables give the answers that plain ones do, and bad ones a clear error."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

import spore

REGRESSORS = [spore.ForestRegressor, spore.DensityForest]
LIMIT = np.finfo(np.float32).max


def error(kind, X, y, weights=None, **settings):
    forest = kind(20, random_state=0, **settings).fit(X[:900], y[:900], weights)
    return np.abs(forest.predict(X[900:]) - y[900:]).mean()


@pytest.mark.parametrize(
    "values", [[-LIMIT, 0, np.nextafter(LIMIT, np.float32(0)), LIMIT], [1, 1 + 2**-23], [0, 1e-45, 3e-45]]
)
def test_extreme_and_adjacent_values_are_separated_by_finite_thresholds(values):
    X, y = np.tile(np.float32(values), 40)[:, None], np.tile(np.arange(len(values)), 40)
    forest = spore.ForestRegressor(4, bootstrap=False).fit(X, y)
    assert np.isfinite(forest.trees_.threshold).all()
    np.testing.assert_array_equal(forest.predict(X), y)


@pytest.mark.parametrize("start", [1.7e9, np.int64(1_700_000_000_000), -3e12])
def test_timestamps_split_as_well_as_small_numbers(start):
    steps = np.arange(3000)[:, None]
    y = np.sin(steps[:, 0] / 20)
    plain, shifted = (spore.ForestRegressor(5, random_state=0).fit(X, y).predict(X) for X in (steps, start + steps))
    np.testing.assert_allclose(shifted, plain)


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e8)])
def test_the_targets_unit_and_origin_do_not_matter(table, kind, scale, shift):
    X, y, _ = table
    assert error(kind, X, y * scale + shift) / scale == pytest.approx(error(kind, X, y), rel=0.03)


@pytest.mark.parametrize(
    "y", [[[7.0, 7.0]], [[7.0, -2.0]] * 30, [[i, 2.0 * i] for i in range(30)], [[0.0, i] for i in range(30)]]
)
def test_one_row_and_constant_or_collinear_targets_give_valid_densities(y):
    X = np.arange(len(y))[:, None]
    for model in (
        spore.DensityForest(5, min_samples_leaf=1),
        spore.StagedForest(spore.DensityForest(5, min_samples_leaf=1)),
    ):
        model.set_params(random_state=0).fit(X, y, labels=["only"] * len(y))
        np.testing.assert_allclose(model.predict_density(X).sum((1, 2)), 1, rtol=1e-5)
        assert np.abs(model.predict(X) - y).mean() < 2
        assert (model.predict_proba(X) == 1).all()


def test_missing_values_go_to_the_side_that_they_resemble():
    x = np.arange(200.0)
    for like in (0, 1):
        X, y = np.append(x, [np.nan] * 30)[:, None], np.append(x >= 100, [like] * 30)
        assert spore.ForestRegressor(1, max_depth=1, bootstrap=False).fit(X, y).predict([[np.nan]]) == like


@pytest.mark.parametrize(("cut", "larger"), [(20, 1), (80, 0)])
def test_a_missing_value_first_seen_at_predict_goes_to_the_larger_child(cut, larger):
    X = np.arange(100.0)[:, None]
    forest = spore.ForestRegressor(1, bootstrap=False).fit(X, X[:, 0] > cut)
    assert (forest.predict(np.full((100, 1), np.nan)) == larger).all()


@pytest.mark.parametrize("n_rows", [1, 1200])
@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e300])
def test_an_infinite_feature_is_refused_by_name(table, n_rows, value):
    X, y, _ = table
    frame = pd.DataFrame(X, columns=list("abcde"))
    forest = spore.ForestRegressor(3, max_depth=1).fit(frame, y)
    frame.loc[n_rows - 1, "e"] = value
    with pytest.raises(ValueError, match="column 'e'"):
        forest.predict(frame[:n_rows])
    with pytest.raises(ValueError, match="column 4"):
        forest.fit(frame.to_numpy(), y)


def test_a_missing_target_is_refused_by_name(table):
    X, y, _ = table
    with pytest.raises(ValueError, match="column late, row 7"):
        spore.ForestRegressor().fit(X, pd.DataFrame({"early": y, "late": np.where(np.arange(len(y)) == 7, np.nan, y)}))


@pytest.mark.parametrize("kind", REGRESSORS)
def test_rows_of_weight_zero_are_as_if_absent(table, kind):
    X, y, _ = table
    kept = np.arange(len(X)) % 3 > 0
    weighted = kind(5, random_state=0).fit(np.where(kept[:, None], X, 1e6), np.where(kept, y, -1e6), kept)
    np.testing.assert_array_equal(weighted.predict(X), kind(5, random_state=0).fit(X[kept], y[kept]).predict(X))


@pytest.mark.parametrize("kind", REGRESSORS)
def test_the_weights_unit_does_not_matter(table, kind):
    X, y, _ = table
    weights = np.random.default_rng(0).uniform(0.5, 2, 900)
    assert error(kind, X, y, weights * 1e-12) == pytest.approx(error(kind, X, y, weights), rel=0.03)


def test_skewed_features_are_as_accurate_as_exact_splits():
    rng = np.random.default_rng(0)
    X = rng.lognormal(0, 1.5, size=(8000, 3))
    y = X[:, 0] + X[:, 1] / 2 + rng.normal(size=8000)
    ours, exact = (
        np.abs(kind(20, random_state=0).fit(X[:5000], y[:5000]).predict(X[5000:]) - y[5000:]).mean()
        for kind in (spore.ForestRegressor, RandomForestRegressor)
    )
    assert ours < 1.05 * exact


@pytest.mark.parametrize("kind", REGRESSORS)
def test_one_huge_outlier_harms_only_its_neighbours(table, kind):
    X, y, _ = table
    spoiled = np.append(1e12, y[1:])
    ours, exact = (
        np.median(abs(each(20, random_state=0).fit(X[:900], spoiled[:900]).predict(X[900:]) - y[900:]))
        for each in (kind, RandomForestRegressor)
    )
    assert ours < 1.1 * exact if kind is spore.ForestRegressor else ours < 1.2 * error(kind, X, y)


def test_the_memory_layout_and_type_of_a_table_do_not_matter(table, tmp_path):
    X, y = (table[0] > 0).astype(np.float32), table[1]
    expected = spore.ForestRegressor(5, random_state=0).fit(X, y).predict(X)
    np.save(tmp_path / "X.npy", X)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(X.shape)
    for variant in [
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        np.asfortranarray(X),
        np.repeat(X, 2, 1)[:, ::2],
        X[::-1].copy()[::-1],
        unaligned,
        *(X.astype(dtype) for dtype in (">f4", ">f8", "f2", "f8", "u1", "i8", bool, object)),
        pd.DataFrame(X).astype({0: bool, 1: "Int64"}),
        X.tolist(),
    ]:
        forest = spore.ForestRegressor(5, random_state=0).fit(variant, y)
        np.testing.assert_array_equal(forest.predict(variant), expected)
        np.testing.assert_array_equal(forest.predict(variant[:1]), expected[:1])


def test_a_tree_thousands_of_levels_deep_needs_no_recursion(tmp_path):
    X = np.arange(3000.0)[:, None]
    forest = spore.ForestClassifier(1, bootstrap=False, max_bins=3000).fit(X, X[:, 0] % 2)
    forest.save(tmp_path / "deep.spore")
    assert forest.trees_.depth > 2000 and forest.dump().count("?") == 2999
    np.testing.assert_array_equal(spore.load(tmp_path / "deep.spore").predict(X), X[:, 0] % 2)


def test_rare_values_among_ties_keep_their_own_bins():
    X = np.zeros((20_000, 1))
    X[:400, 0] = -np.arange(1, 401)
    assert np.abs(spore.ForestRegressor(1, bootstrap=False).fit(X, X[:, 0]).predict(X) - X[:, 0]).max() < 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_estimators": 0}, "n_estimators"),
        ({"max_depth": 2.5}, "max_depth"),
        ({"max_features": "auto"}, "max_features"),
        ({"max_bins": 70_000}, "max_bins"),
        ({"criterion": "absolute"}, "criterion"),
        ({"criterion": "gini"}, "needs labels"),
        ({"split": "round"}, "split"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"random_state": "seed"}, "random_state"),
        ({"bootstrap": False, "oob_score": True}, "bootstrap"),
    ],
)
def test_a_bad_parameter_is_named(table, settings, message):
    with pytest.raises(ValueError, match=message):
        spore.ForestRegressor(**settings).fit(*table[:2])


def test_bad_shapes_and_an_unfitted_model_get_clear_errors(table):
    X, y, _ = table
    with pytest.raises(spore.NotFittedError, match="not fitted"):
        spore.DensityForest().predict(X)
    with pytest.raises(ValueError, match="X has 1200 rows"):
        spore.DensityForest().fit(X, y[:5])
    forest = spore.DensityForest(2).fit(X, y)
    with pytest.raises(ValueError, match="X has 4 features"):
        forest.predict(X[:, :4])
    with pytest.raises(ValueError, match="Reshape"):
        forest.predict(X[0])
    with pytest.raises(ValueError, match="without labels"):
        forest.predict_proba(X)
    assert forest.predict(X[:0]).shape == (0,) and forest.predict_density(X[:0]).shape == (0, *forest.grid_.shape)


@pytest.mark.parametrize("tiny", [1e-82, 1e-200])
def test_rows_of_vanishing_weight_are_still_learned(table, tiny):
    X, y, _ = table
    weights = np.where(X[:, 0] > np.quantile(X[:, 0], 0.99), 1, tiny)
    forest = spore.ForestRegressor(5, bootstrap=False, random_state=0).fit(X, y, weights)
    assert forest.score(X, y) > 0.85 and np.isfinite(forest.feature_importances_).all()


def test_a_class_of_weight_zero_keeps_its_column_and_is_never_predicted(table):
    X, y, _ = table
    labels = np.digitize(y, np.quantile(y, [0.3, 0.6]))
    for absent in range(3):
        proba = spore.ForestClassifier(3).fit(X, labels, labels != absent).predict_proba(X)
        assert proba.max(0).tolist() == [float(label != absent) for label in range(3)]


@pytest.mark.parametrize("split", ["axis", "oblique"])
def test_the_most_bins_tell_all_rows_apart_also_with_missing_values(split):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 2)), rng.normal(size=3000)
    X[::5, 0] = np.nan
    forest = spore.ForestRegressor(1, max_bins=65535, split=split, bootstrap=False).fit(X, y)
    np.testing.assert_array_equal(forest.predict(X), y)


def test_what_would_be_misread_is_refused(table):
    X, y, _ = table
    with pytest.raises(ValueError, match="dates or durations"):
        spore.ForestRegressor(2).fit(np.zeros((3, 1)), np.arange(3).astype("datetime64[D]"))
    with pytest.raises(ValueError, match="oob_score, if it is no function, must be one of True, False"):
        spore.ForestRegressor(1, oob_score="r2").fit(X, y)
    with pytest.raises(ValueError, match="y has 1 targets, but the model 2"):
        spore.ForestRegressor(1).fit(X, X[:, :2]).score(X, y)
    with pytest.raises(ValueError, match="over the limit of 4,194,304"):
        spore.ForestRegressor(1).fit(np.zeros((1, 2**22 + 1), bool), [0])


def test_enough_bins_part_timestamps_that_a_sparse_sample_shows_no_ties_in():
    X, y = 1.7e9 + 20.0 * np.arange(20_000)[:, None], np.random.default_rng(0).normal(size=20_000)
    np.testing.assert_array_equal(spore.ForestRegressor(1, max_bins=65535, bootstrap=False).fit(X, y).predict(X), y)


def test_a_missing_label_among_names_is_refused():
    with pytest.raises(ValueError, match="missing"):
        spore.ForestClassifier().fit([[0], [1], [2]], ["a", "b", np.nan])


def test_timestamps_split_among_many_zeros_that_stand_for_never():
    X = np.append(np.zeros(600), 1.7e9 + np.arange(60))[:, None]
    y = X[:, 0] >= 1.7e9 + 30
    np.testing.assert_array_equal(spore.ForestRegressor(1, bootstrap=False).fit(X, y).predict(X), y)


@pytest.mark.parametrize("column", [np.arange(2000.0), np.arange(2000.0)[::-1], 1.0 * (np.arange(2000) % 400 == 0)])
def test_sorted_or_tied_columns_grow_no_more_tree_than_shuffled_ones(column):
    y, order = np.sin(column / 100), np.random.default_rng(0).permutation(2000)
    as_given, shuffled = (
        spore.ForestRegressor(1, bootstrap=False).fit(column[rows, None], y[rows]).trees_ for rows in (np.s_[:], order)
    )
    assert (as_given.n_leaves, as_given.depth) == (shuffled.n_leaves, shuffled.depth)
