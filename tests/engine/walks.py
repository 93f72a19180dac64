"""Checks the loaded instruction set against a plain Python walk, and prints a digest of all that it computed."""

import hashlib

import numpy as np

import spore
from spore import _forest


def plain_walk(trees, row, tree):
    values = (row - trees.offsets).astype(np.float32)
    node = trees.roots[tree]
    while node >= 0:
        if trees.feature[node] >= 0:
            value = values[trees.feature[node]]
        else:
            oblique = trees.oblique
            scores = np.nan_to_num((values - oblique.centres) * oblique.scales).clip(-32767, 32767).astype(int)
            value = int(oblique.directions[(trees.feature[:node] < 0).sum()] @ scores[oblique.subsets[tree]]) >> 5
        node = trees.children[
            node, int(trees.missing_right[node] if np.isnan(value) else value > trees.threshold[node])
        ]
    return ~node


def cases(rng):
    for n_features, settings in [
        (1, {"max_depth": 1}),
        (3, {"max_bins": 5000, "max_depth": 10}),
        (17, {"max_depth": 9, "criterion": "gaussian"}),
        (33, {}),
        (400, {"max_features": 1, "n_estimators": 12}),
        (70, {"split": "oblique", "min_samples_leaf": 5}),
    ]:
        X = rng.normal(size=(4000, n_features))
        y = np.sin(X[:, :4].sum(1, keepdims=True) * [1, 2, 3]) + rng.normal(size=(4000, 3))
        X[:, 0] += 1e9 * (n_features == 17)
        X[rng.random(X.shape) < 0.01] = np.nan
        yield spore.ForestRegressor(**{"n_estimators": 5, **settings}, random_state=0).fit(X, y), X


def main():
    rng, digest = np.random.default_rng(0), hashlib.sha256()
    for forest, X in cases(rng):
        trees = forest.trees_
        on_threshold = rng.choice(np.flatnonzero((trees.feature >= 0) & (trees.threshold < 1e38)), 1100)
        X = X[:1100].copy()
        X[np.arange(1100), trees.feature[on_threshold]] = (
            trees.threshold[on_threshold] + trees.offsets[trees.feature[on_threshold]]
        )
        for rows in (X, np.nan_to_num(X), np.nan_to_num(X).astype(np.float32)):
            leaves = forest.apply(rows)
            for i in [*range(0, 1100, 50), 1099]:
                assert leaves[i].tolist() == [plain_walk(trees, rows[i], tree) for tree in range(len(trees))]
            for size in (1, 7, 31, 65, 257):
                parts = [forest.apply(rows[start : start + size]) for start in range(0, 1100, size)]
                np.testing.assert_array_equal(np.vstack(parts), leaves)
            predicted = forest.predict(rows)
            np.testing.assert_array_equal(predicted, sum(forest.values_[column] for column in leaves.T) / len(trees))
            digest.update(predicted.tobytes())

    X = rng.normal(size=(1500, 6))
    y, labels = 10 * X[:, :2] + rng.normal(size=(1500, 2)), (X[:, 2] * 3).astype(int)
    staged = spore.StagedForest.paper(random_state=0, n_stages=3, expert__n_estimators=10).fit(X, y, labels=labels)
    for result in (staged.predict(X), staged.predict_density(X), staged.predict_proba(X)):
        digest.update(result.tobytes())
    print(_forest.SIMD, digest.hexdigest())


if __name__ == "__main__":
    main()
