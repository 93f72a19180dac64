"""Checks the loaded instruction set against a plain Python walk, and prints a digest of all that it computed."""

import hashlib
from dataclasses import replace

import numpy as np
from scipy import sparse

import spore
from spore import _forest
from spore.columns import Columns, Table
from spore.trees.byte_walk import plan_byte_walk
from spore.trees.categories import Categories
from spore.trees.sweep import plan_sweep


def plain_walk(trees, X):
    """(rows, trees): the leaves, by the rules in docs/reference/model-format.md."""
    values = ((X - trees.offsets) * trees.factors).astype(np.float32)
    nodes = np.tile(trees.roots, (len(X), 1))
    while (nodes >= 0).any():
        row, tree = np.nonzero(nodes >= 0)
        split = nodes[row, tree]
        value = values[row, trees.feature[split]]
        if oblique := trees.oblique:
            scores = np.nan_to_num((values - oblique.centres) * oblique.scales).clip(-32767, 32767).astype(int)
            directions = oblique.directions[np.cumsum(trees.feature < 0)[split] - 1]
            projected = (directions * scores[row[:, None], oblique.subsets[tree]]).sum(1) >> 5
            value = np.where(trees.feature[split] < 0, projected, value)
        is_right = value > trees.threshold[split]
        if categories := trees.categories:
            members = np.concatenate([1000 * each + categories.set_of(each) for each in categories.splits])
            is_member = np.isin(1000 * split + np.floor(value).clip(-1, 999), members) & (value >= 0)
            is_right = np.where(np.isin(split, categories.splits), is_member, is_right)
        nodes[row, tree] = trees.children[split, np.where(np.isnan(value), trees.missing_right[split], is_right) * 1]
    return ~nodes


def walkers(trees, knows_missing):
    """Every way to join the walks, also those that the cost model would not choose for these trees."""
    splits, sizes = _forest.Splits(trees), 2 * trees.sizes.astype(np.int64) + 1
    yield _forest.Walker(trees, splits, None, None, 128)
    for kept in (sizes, np.minimum(sizes, 2047)) if trees.oblique is None else ():
        tops = _forest.KeyedTrees(trees, splits, kept, knows_missing)
        yield _forest.Walker(trees, splits, tops, None, 640)
        for make_plan in (plan_sweep, plan_byte_walk):
            if plan := make_plan(trees, tops.depths, knows_missing):
                yield _forest.Walker(trees, splits, tops, plan.kernel(plan, 640), 640)


def with_categories(trees, rng):
    """The same shapes, with a set of categories at every split on the first feature."""
    splits = np.flatnonzero(trees.feature == 0)
    sets = [rng.choice(70, rng.integers(1, 40), replace=False) for _ in splits]
    threshold = np.where(trees.feature == 0, np.float32(0), trees.threshold)
    return replace(trees, threshold=threshold, categories=Categories.of(splits, sets))


def check_walkers(trees, X):
    """Returns the names of the walks that took part."""
    expected, used = plain_walk(trees, X), set()
    for walker in walkers(trees, np.isnan(X).any()):
        used.update(walker.describe().split(", "))
        for n_rows, n_threads in ((0, 1), (1, 1), (3, 1), (7, 1), (65, 1), (200, 2), (len(X), 1), (len(X), 3)):
            np.testing.assert_array_equal(walker.walk(X[:n_rows], None, n_threads), expected[:n_rows])
    return used


def draw(rng, *shape):
    """Normal values, rounded so that no platform's libm shows in them."""
    return np.round(rng.normal(size=shape) * 2**20) / 2**20


def cases(rng):
    for n_features, settings in [
        (1, {"max_depth": 1}),
        (3, {"max_bins": 5000, "max_depth": 10, "n_estimators": 40}),
        (17, {"max_depth": 9, "criterion": "gaussian"}),
        (33, {}),
        (4, {"max_depth": 4, "n_estimators": 600}),
        (400, {"max_features": 1, "n_estimators": 12}),
        (70, {"split": "oblique", "min_samples_leaf": 5}),
    ]:
        X = draw(rng, 4000, n_features)
        y = X[:, :4].sum(1, keepdims=True) * [1, 2, 3] % 3 + draw(rng, 4000, 3)
        X[:, 0] += 1e9 * (n_features == 17)
        X[rng.random(X.shape) < 0.01] = np.nan
        yield spore.ForestRegressor(**{"n_estimators": 5, **settings}, random_state=0).fit(X, y), X


def main():
    rng, used = np.random.default_rng(0), set()
    digests = {part: hashlib.sha256() for part in ("forests", "shap", "stages")}
    for forest, X in cases(rng):
        trees = forest.trees_
        on_threshold = rng.choice(np.flatnonzero((trees.feature >= 0) & (trees.threshold < 1e38)), 1100)
        X = X[:1100].copy()
        X[np.arange(1100), trees.feature[on_threshold]] = (
            trees.threshold[on_threshold] + trees.offsets[trees.feature[on_threshold]]
        )
        for rows in (X, np.nan_to_num(X), np.nan_to_num(X).astype(np.float32)):
            leaves = forest.apply(rows)
            np.testing.assert_array_equal(leaves, plain_walk(trees, rows))
            used |= check_walkers(trees, rows[: 1100 if len(trees) < 100 else 300])
            predicted = forest.predict(rows)
            np.testing.assert_array_equal(predicted, sum(forest.values_[column] for column in leaves.T) / len(trees))
            digests["forests"].update(predicted.tobytes())
        if trees.oblique is None:
            digests["shap"].update(forest.shap_values(X[:9]).tobytes())
        if X.shape[1] in (1, 33):
            X[:, 0] = np.round(30 * X[:, 0] + 30, 1)
            used |= check_walkers(with_categories(trees, rng), X)
    # A sweep goes past sets of many members, to nodes that the keyed walk cannot reach from the root.
    town, X = rng.integers(600, size=3000), draw(rng, 3000, 4)
    y, X[:, 0] = draw(rng, 600)[town] + X[:, 1], town
    columns = Columns(4, categories=[list(map(str, range(600))), None, None, None])
    forest = spore.ForestRegressor(12, random_state=0).fit(Table(X, columns), y)
    used |= check_walkers(forest.trees_, X[:300])
    words = sparse.csr_array(X * (rng.random(X.shape) < 0.1))
    for each in (forest.predict(Table(X, columns)), forest.fit(words, y).predict(words)):
        digests["forests"].update(each.tobytes())
    assert used == {"descent", "keyed walk", "sweep", *["byte walk"] * (_forest.SIMD == "avx512")}

    X = draw(rng, 1500, 6)
    y, labels = 10 * X[:, :2] + draw(rng, 1500, 2), (X[:, 2] * 3).astype(int)
    staged = spore.StagedForest.paper(random_state=0, n_stages=3, expert__n_estimators=10).fit(X, y, labels=labels)
    for result in (staged.predict(X), staged.predict_density(X), staged.predict_proba(X)):
        digests["stages"].update(result.tobytes())
    print(_forest.SIMD, ",".join(f"{part}:{digest.hexdigest()[:16]}" for part, digest in digests.items()))


if __name__ == "__main__":
    main()
