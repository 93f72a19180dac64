"""Tables and checks for the models of other libraries."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import spore


@pytest.fixture(scope="session")
def table():
    """Numbers with NaN, with many zeros, and finer than float32; and targets of each kind."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 5))
    X[:, 1] *= rng.random(600) < 0.6
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(3 * X[:, 4]) + rng.normal(size=600) / 4
    X[:, 4] = 1 + X[:, 4] * 1e-6
    X[(rng.random(X.shape) < [0.1, 0, 0.1, 0, 0]) & (y > 0)[:, None]] = np.nan
    targets = {
        "real": y,
        "positive": np.exp(y / 2),
        "share": 1 / (1 + np.exp(-y)),
        "binary": (y > 0.5) * 1,
        "classes": np.digitize(y, [-1, 0, 1]),
        "names": np.array(["d", "c", "b", "a"])[np.digitize(y, [-1, 0, 1])],
        "two": np.column_stack([y, y**2]),
        "labels": np.column_stack([y > 0, y**2 > 1, X[:, 3] > 0]) * 1,
    }
    return SimpleNamespace(X=X, y=targets)


@pytest.fixture(scope="session")
def frame():
    """Columns of categories, to train on; and new rows, whose categories have other codes."""
    rng = np.random.default_rng(0)
    towns, codes, sizes = [f"town {i}" for i in range(70)], rng.integers(70, size=1500), rng.choice([5, 70, 9], 1500)
    X = pd.DataFrame({"the age": rng.normal(size=1500), "town": np.array(towns)[codes], "size": sizes})
    X["side"] = rng.choice(["left", "right"], 1500)
    y = np.sin(codes) + (sizes == 9) * (X["the age"] > 0) + (X["side"] == "left") * (codes % 2) + X["the age"] / 4
    X = X.astype(dict.fromkeys(["town", "size", "side"], "category"))
    new = X[X["town"] != "town 0"][:300].copy()
    for name in ("town", "size"):
        kept = new[name].cat.remove_unused_categories()
        new[name] = kept.cat.reorder_categories(kept.cat.categories.tolist()[::-1])
    return SimpleNamespace(X=X, y=y.to_numpy(), new=new)


@pytest.fixture
def convert(tmp_path):
    """`spore.convert`, and then through a file of spore's own."""

    def through_file(model):
        spore.convert(model).save(tmp_path / "converted.spore")
        return spore.load(tmp_path / "converted.spore")

    return through_file


@pytest.fixture
def edge_rows():
    """Rows whose values lie on a converted model's thresholds, or one step beside them in float64 or float32."""

    def make(ours, X, specials=(np.nan, 0.0, -0.0, 1e-36, -1e-35, 3e38)):
        rng, trees = np.random.default_rng(0), ours.trees_
        thresholds, rows = trees.plain_thresholds().clip(-1e38, 1e38), np.array(X[:300], float)
        for j in np.unique(trees.feature):
            rows[:, j] = rng.choice(thresholds[trees.feature == j], len(rows))
        single = rows.astype(np.float32)
        beside = [np.nextafter(each, each.dtype.type(side)) for each in (rows, single) for side in (-np.inf, np.inf)]
        halfway = (single.astype(float) + beside[-1]) / 2
        odd = np.where(rng.random(rows.shape) < 0.3, rng.choice(specials, rows.shape), rows)
        return [X, rows, single, *beside, halfway, odd, odd[:1], odd[:7]]

    return make


@pytest.fixture
def agree():
    """Checks every method that an estimator and its conversion share."""

    def check(ours, theirs, X, leaves=None, tolerance=2e-6):
        if leaves is not None:
            np.testing.assert_array_equal(ours.apply(X), np.reshape(leaves, (X.shape[0], -1)))
        assert hasattr(ours, "predict_proba") == hasattr(theirs, "predict_proba")
        if hasattr(theirs, "predict_proba"):
            np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=tolerance)
            labels = ours.predict(X)
            np.testing.assert_array_equal(labels, theirs.predict(X).reshape(labels.shape))
        else:
            np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=tolerance, atol=tolerance)

    return check
