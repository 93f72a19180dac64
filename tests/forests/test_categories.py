"""Splits on sets of categories."""

import itertools

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest

import spore
from spore.criteria import Criterion


class InNumPy(Criterion):
    def statistics(self, targets):
        return np.hstack([targets.y, targets.y**2])

    def impurity(self, mean):
        return mean[:, 1] - mean[:, 0] ** 2


def towns(n_rows, n_towns, seed=0):
    """A frame, and the effect of each row's town, which has nothing to do with its name."""
    rng = np.random.default_rng(seed)
    town = rng.integers(n_towns, size=n_rows)
    frame = pd.DataFrame({"x": rng.normal(size=n_rows), "town": [f"t{each}" for each in town]})
    return frame, np.random.default_rng(1).normal(size=n_towns)[town]


def stump(kind=spore.ForestRegressor, **settings):
    return kind(1, **{"max_depth": 1, "max_features": None, "bootstrap": False, "random_state": 0} | settings)


@pytest.mark.parametrize("criterion", ["variance", InNumPy()])
def test_a_stump_finds_the_best_of_all_sets(criterion):
    X, y = towns(3000, 9)
    error = np.mean((stump(criterion=criterion).fit(X, y).predict(X) - y) ** 2)
    sides = (X.town.isin(chosen) for size in range(1, 5) for chosen in itertools.combinations(X.town.unique(), size))
    assert error == pytest.approx(min(np.mean((pd.Series(y).groupby(s).transform("mean") - y) ** 2) for s in sides))


@pytest.mark.parametrize("criterion", ["variance", "absolute_error", "gaussian", "poisson"])
@pytest.mark.parametrize("n_towns", [12, 3000])
def test_every_criterion_parts_the_high_towns_from_the_low_in_one_split(criterion, n_towns):
    X, effect = towns(10 * n_towns + 500, n_towns)
    y = 1.0 + 4 * (effect > 0)
    np.testing.assert_allclose(stump(criterion=criterion).fit(X, y).predict(X), y)


@pytest.mark.parametrize("n_classes", [2, 3, 9])
def test_classes_need_one_split_fewer_than_there_are_of_them(n_classes):
    X, effect = towns(6000, 40)
    y = pd.qcut(effect, n_classes, labels=False)
    forest = stump(spore.ForestClassifier, max_depth=None).fit(X, y)
    assert forest.score(X, y) == 1 and forest.get_n_leaves() == n_classes


@pytest.mark.parametrize("missing_value", [0.0, 5.0, 9.0, None])
def test_an_unseen_category_goes_the_way_of_a_missing_value(missing_value):
    X, effect = towns(2000, 20)
    y = 5.0 * (effect > 0)
    if missing_value is not None:
        X.loc[:99, "town"], y[:100] = None, missing_value
    forest = stump(max_depth=None).fit(X, y)
    np.testing.assert_allclose(forest.predict(X), y)
    unseen, missing = forest.predict(pd.DataFrame({"x": [0, 0], "town": ["Lima", None]}))
    assert unseen == missing == (np.median(y) if missing_value is None else missing_value)


def test_thousands_of_useless_categories_cost_no_more_than_a_useless_number():
    (X, _), (new, _) = towns(6000, 2000), towns(2000, 2000, seed=2)
    noise = np.random.default_rng(3).normal(size=(2, 6000))
    y = X.x + noise[0]
    with_text = spore.ForestRegressor(30, random_state=0).fit(X, y).predict(new)
    with_number = spore.ForestRegressor(30, random_state=0).fit(X.assign(town=noise[1]), y)
    errors = [np.std(each - new.x) for each in (with_text, with_number.predict(new.assign(town=noise[1, :2000])))]
    assert errors[0] < 1.05 * errors[1]


def test_thousands_of_useful_categories_are_learned_and_the_out_of_bag_score_is_true():
    (X, effect), (new, new_effect) = towns(20_000, 2000), towns(5000, 2000, seed=2)
    noise = np.random.default_rng(3).normal(size=25_000) / 2
    y, new_y = X.x + effect + noise[:20_000], new.x + new_effect + noise[20_000:]
    forest = spore.ForestRegressor(50, oob_score=True, random_state=0).fit(X, y)
    assert forest.score(new, new_y) > 0.75  # x alone gives 0.44, and the truth 0.89
    assert forest.oob_score_ == pytest.approx(forest.score(new, new_y), abs=0.03)
    assert len(forest.trees_.categories.members) < 4 * forest.trees_.n_leaves


@pytest.mark.parametrize(
    "settings",
    [{}, {"honest": True}, {"split": "random"}, {"split": "oblique"}, {"max_leaf_nodes": 30}, {"max_bins": 8}],
)
def test_the_walk_sends_training_rows_where_the_grower_did(settings, tmp_path):
    X, effect = towns(3000, 300)
    X.loc[::17, "town"] = None
    y = X.x + effect
    forest = spore.ForestRegressor(8, random_state=0, **settings).fit(X, y)
    assert forest.trees_.categories is not None
    np.testing.assert_allclose(forest.forest_weights(X) @ y, forest.predict(X), atol=1e-9)
    forest.save(tmp_path / "towns.spore")
    np.testing.assert_array_equal(spore.load(tmp_path / "towns.spore").predict(X), forest.predict(X))
    np.testing.assert_allclose(np.mean([tree.predict(X) for tree in forest], axis=0), forest.predict(X), atol=1e-9)


def test_a_warm_start_keeps_the_earlier_sets_and_shap_values_add_up():
    X, y = towns(1000, 30)
    forest = spore.ForestRegressor(3, warm_start=True, random_state=0).fit(X, y).set_params(n_estimators=6).fit(X, y)
    np.testing.assert_array_equal(forest.apply(X), spore.ForestRegressor(6, random_state=0).fit(X, y).apply(X))
    np.testing.assert_allclose(forest.shap_values(X).sum(1) + forest.expected_value_, forest.predict(X), atol=1e-6)


def test_a_dump_names_the_categories_and_a_declared_order_is_kept():
    sizes, y = ["S", "M", "L", "XL"] * 50, [0, 1, 0, 0] * 50
    assert stump().fit(pd.DataFrame({"size": sizes}), y).dump().startswith("size not in {'M'} or missing?")
    ordered = pd.DataFrame({"size": pd.Categorical(sizes, sizes[:4], ordered=True)})
    assert stump().fit(ordered, y).dump().startswith("size <= 'M'")
    with pytest.raises(ValueError, match="without an order: 'size'"):
        stump(monotonic_cst=[1]).fit(pd.DataFrame({"size": sizes}), y)


@pytest.mark.parametrize(("n_towns", "numbers"), [(8, ["x"]), (40, []), (1500, ["x", "stamp"])])
def test_onnx_runtime_reads_the_text_itself(n_towns, numbers):
    X, effect = towns(6000, n_towns)
    X = X.assign(stamp=1e12 + X.x, side=np.where(X.x > 0, "süd", "nord"))[["town", *numbers, "side"]]
    X.loc[::9, "town"] = None
    forest = spore.ForestRegressor(5, min_samples_leaf=3, random_state=0).fit(X, effect + (X.side == "süd"))
    model = forest.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    X.loc[1, "town"] = "Lima"
    inputs = {"text": X[["town", "side"]].fillna("").to_numpy(object)}
    if numbers:
        inputs["X"] = X[numbers].to_numpy(np.float64 if "stamp" in numbers else np.float32)
    (predicted,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    np.testing.assert_allclose(predicted[:, 0], forest.predict(X), atol=1e-5)
