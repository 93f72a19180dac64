"""What holds for any finite table."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import spore


@st.composite
def tables(draw):
    n_rows = draw(st.integers(1, 70))
    X = draw(
        arrays.arrays(np.float32, (n_rows, draw(st.integers(1, 5))), elements=st.floats(width=32, allow_infinity=False))
    )
    y = draw(arrays.arrays(np.float64, (n_rows, draw(st.integers(1, 2))), elements=st.floats(-1e100, 1e100)))
    return X, y


settings = st.fixed_dictionaries(
    {
        "split": st.sampled_from(["axis", "oblique"]),
        "criterion": st.sampled_from(["variance", "gaussian"]),
        "max_bins": st.sampled_from([2, 5, 255, 300]),
        "min_samples_leaf": st.integers(1, 3),
        "random_state": st.integers(0, 9),
    }
)


@given(tables(), settings)
def test_predictions_lie_among_the_targets_in_batches_and_alone(table, settings):
    X, y = table
    forest = spore.ForestRegressor(3, **settings).fit(X, y)
    predicted, slack = forest.predict(X), 1e-12 * abs(y).max()
    assert (predicted >= y.min(0) - slack).all() and (predicted <= y.max(0) + slack).all()
    np.testing.assert_array_equal(predicted, np.concatenate([forest.predict(row[None]) for row in X]))


@given(tables(), settings, st.booleans())
def test_densities_sum_to_one_and_survive_saving(tmp_path_factory, table, settings, snap):
    X, y = table
    forest = spore.DensityForest(3, snap=snap, **settings).fit(X, y, labels=y[:, 0] > 0)
    density = forest.predict_density(X)
    assert density.min() >= 0
    np.testing.assert_allclose(density.reshape(len(X), -1).sum(1), 1, rtol=1e-5)
    np.testing.assert_allclose(forest.predict_proba(X).sum(1), 1)
    path = tmp_path_factory.getbasetemp() / "any.spore"
    forest.save(path)
    np.testing.assert_array_equal(spore.load(path).predict_density(X), density)


@given(tables())
def test_a_full_tree_separates_all_distinct_rows(table):
    X = table[0]
    labels = np.unique(np.where(np.isnan(X), np.inf, X + 0), axis=0, return_inverse=True)[1].ravel()
    assert (spore.ForestClassifier(1, bootstrap=False).fit(X, labels).predict(X) == labels).all()
