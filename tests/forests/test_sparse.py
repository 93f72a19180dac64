"""Sparse matrices give the forests that their dense copies would, in memory that follows their non-zeros."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import spore
from spore.criteria import Criterion


class Counts(Criterion):
    def statistics(self, targets):
        return np.abs(targets.y).round()

    def impurity(self, mean):
        return -np.sqrt(mean[:, 0])  # NaN if rounding leaves a mean below 0


@pytest.fixture(scope="module")
def table():
    """Full columns, empty ones and all between, with negative and missing values."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 60)).astype(np.float32) * (rng.random((600, 60)) < rng.permutation(60) ** 3 / 59**3)
    y = X @ rng.normal(size=60) + (X != 0) @ rng.normal(size=60)
    X[(rng.random(X.shape) < 0.03) & (X != 0)] = np.nan
    return X, y


@pytest.mark.parametrize(
    "forest",
    [
        spore.ForestRegressor(4),
        spore.ForestRegressor(4, max_features=5, min_samples_leaf=3),
        spore.ForestRegressor(4, honest=True, max_bins=1000),
        spore.ForestRegressor(4, split="random"),
        spore.ForestRegressor(4, criterion=Counts(), min_samples_leaf=5),
        spore.ForestRegressor(4, monotonic_cst=[1, -1, 0] * 20),
        spore.ForestClassifier(4),
        spore.ForestClassifier(4, criterion="entropy", max_leaf_nodes=20),
        spore.GeneralizedForest(8),
        spore.DensityForest(4, max_features=0.5, min_samples_leaf=8, criterion="variance"),
    ],
    ids=repr,
)
def test_the_trees_are_those_of_the_dense_table(table, forest):
    X, y = table
    y = np.digitize(y, range(-8, 8)) if isinstance(forest, spore.ForestClassifier) else y
    weights = np.arange(600) % 7 > 0
    dense = forest.set_params(random_state=0).fit(X, y, sample_weight=weights).trees_
    expected = forest.predict(X)
    grown = forest.fit(sparse.csc_matrix(X), y, sample_weight=weights).trees_
    np.testing.assert_array_equal(grown.feature, dense.feature)
    np.testing.assert_array_equal(grown.threshold, dense.threshold)
    np.testing.assert_allclose(forest.predict(sparse.csr_array(X)), expected)


@pytest.mark.parametrize("settings", [{}, {"honest": True}, {"max_bins": 2}, {"max_bins": 9}, {"split": "oblique"}])
def test_merged_bins_send_training_rows_where_the_walk_does(settings):
    rng = np.random.default_rng(0)
    X = sparse.random_array((6000, 400), density=0.06, rng=rng, data_sampler=rng.normal).tocsr()
    X = sparse.hstack([X, 1e12 + rng.normal(size=(6000, 1))])
    y = X @ np.append(rng.normal(size=400), 0)
    forest = spore.ForestRegressor(2, min_samples_leaf=20, random_state=0, **settings).fit(X, y)
    np.testing.assert_allclose(forest.forest_weights(X) @ y, forest.predict(X.toarray()), atol=1e-9)


@pytest.mark.parametrize("max_features", ["sqrt", None])
def test_a_million_columns_take_little_memory_and_are_learned(max_features):
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    words = np.column_stack([999 * y + rng.integers(50, size=2000), rng.integers(10**6, size=(2000, 3))])
    X = sparse.csr_array((np.ones(8000), (np.arange(2000).repeat(4), words.ravel())), (2000, 10**6))
    tracemalloc.start()
    forest = spore.ForestClassifier(3, max_features=max_features, n_jobs=1, random_state=0).fit(X[:1500], y[:1500])
    accuracy, peak = forest.score(X[1500:], y[1500:]), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert forest.score(X[:1500], y[:1500]) > 0.85 and peak < 250e6  # written out, it would be 12 GB
    assert max_features or accuracy > 0.95


def test_every_method_takes_sparse_rows(table):
    X, y = table
    matrix = sparse.csr_matrix(X)
    fits = [spore.ForestRegressor(20, max_depth=3, oob_score=True, random_state=0).fit(each, y) for each in (X, matrix)]
    np.testing.assert_allclose(fits[1].oob_prediction_, fits[0].oob_prediction_)
    np.testing.assert_allclose(fits[1].permutation_importances(), fits[0].permutation_importances(), atol=1e-12)
    np.testing.assert_allclose(fits[1].shap_values(matrix[:40]), fits[0].shap_values(X[:40]), atol=1e-12)
    assert (fits[1].decision_path(matrix)[0] != fits[0].decision_path(X)[0]).nnz == 0
    assert fits[1].predict(matrix[:0]).shape == (0,)


@pytest.mark.parametrize(
    "model",
    [
        spore.DensityForest(5),
        spore.StagedForest(spore.DensityForest(12), 2),
        spore.SpecializedMaps(2),
        *(getattr(spore.baselines, name)() for name in spore.baselines.__all__ if name.endswith(("Forest", "Trees"))),
    ],
    ids=repr,
)
def test_the_other_estimators_learn_from_sparse_rows(table, model):
    X = sparse.csr_array(np.nan_to_num(table[0][:150]))
    model.set_params(random_state=0).fit(X, np.column_stack([table[1], -table[1]])[:150])
    np.testing.assert_allclose(model.predict(X), model.predict(X.toarray()), atol=1e-6)


def test_what_needs_every_cell_refuses_a_vast_matrix_at_once():
    with pytest.raises(ValueError, match="over the limit"):
        spore.SpecializedMaps(2).fit(sparse.csr_array((500, 2**21)), np.zeros(500))


def test_rare_timestamps_keep_their_precision():
    X = np.column_stack([np.ones(1000), np.where(np.arange(1000) % 10, 0, 1.7e9 + np.arange(1000) / 10)])
    y = X[:, 1] > 1.7e9 + 50
    assert spore.ForestClassifier(1, bootstrap=False).fit(sparse.csr_array(X), y).score(sparse.csr_array(X), y) == 1


def test_repeated_cells_add_up_and_the_matrix_is_left_as_it_was():
    X = sparse.csr_array((np.array([1, 2, 0, 5]), [1, 1, 0, 0], [0, 3, 4]), (2, 2))
    forest = spore.ForestRegressor(1, bootstrap=False, max_features=1, random_state=0).fit(X, [0, 1])
    np.testing.assert_array_equal(forest.predict([[0, 3], [5, 0]]), [0, 1])
    assert X.data.tolist() == [1, 2, 0, 5]


def test_infinity_is_refused_by_its_column_also_where_no_tree_looks():
    forest = spore.ForestRegressor(1).fit(sparse.csr_array([[0, 0, 0], [1, 0, 0]]), [0, 1])
    with pytest.raises(ValueError, match="in column 2"):
        forest.predict(sparse.csr_array([[0, 0, np.inf]]))
