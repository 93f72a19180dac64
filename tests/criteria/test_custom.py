import itertools
import pickle
import subprocess
import sys

import numpy as np
import pytest

import spore
from spore.criteria import NATIVE_GAIN, Circular, Criterion, Mixed, Variance, check_criterion
from spore.criteria.objectives import Gain
from spore.estimator import clone


class ByImpurity(Criterion):
    def impurity(self, mean):
        return -(mean**2).sum(1)


class ByGain(Criterion):
    def gain(self, left, right):
        share = left.weight / (left.weight + right.weight)
        return share * (1 - share) * ((left.mean - right.mean) ** 2).sum(1)


@NATIVE_GAIN
def ctypes_variance(count, n_statistics, stride, left, right, gains, ok):
    a, b = (np.ctypeslib.as_array(side, (1 + n_statistics, stride))[:, :count] for side in (left, right))
    differences = ((a[1:] / a[0] - b[1:] / b[0]) ** 2).sum(0)
    np.ctypeslib.as_array(gains, (count,))[:] = a[0] * b[0] / (a[0] + b[0]) ** 2 * differences
    ok[0] = 1


class Native(Criterion):
    native_gain = ctypes_variance


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6))
    return X, X[:, :2] ** 2 + rng.normal(size=(1500, 2)), rng.uniform(0.1, 1, 1500)


@pytest.mark.parametrize("criterion", [ByImpurity(), ByGain(), Native()], ids=repr)
@pytest.mark.parametrize("kind", [spore.ForestRegressor, spore.DensityForest])
def test_a_users_variance_grows_the_trees_of_the_built_in_one(data, criterion, kind):
    X, y, weights = data
    check_criterion(criterion)
    settings = {"min_samples_leaf": 15, "max_features": 3, "n_jobs": 2, "random_state": 0}
    theirs, ours = (kind(4, criterion=each, **settings).fit(X, y, weights) for each in (criterion, "variance"))
    np.testing.assert_array_equal(theirs.apply(X), ours.apply(X))


@pytest.mark.parametrize("split", ["axis", "oblique"])
def test_a_users_criteria_work_inside_mixed_and_in_a_classifier(data, split):
    X, y, _ = data

    class UsersGini(ByImpurity):
        def statistics(self, targets):
            return np.eye(2)[targets.labels]

    labels = X[:, 5] > 0
    mixed = spore.DensityForest(10, criterion=Mixed(ByGain(), UsersGini(), 0.5), split=split).fit(X, y, labels=labels)
    assert mixed.score(X, y) > 0.5 and np.mean(mixed.predict_label(X) == labels) > 0.95
    assert spore.ForestClassifier(10, criterion=UsersGini(), split=split).fit(X, labels).score(X, labels) > 0.99


def test_extras_lose_the_rows_of_weight_zero_too(data):
    X, y, _ = data

    class OnExtras(ByImpurity):
        def statistics(self, targets):
            return targets.extras[:, None]

    forest = spore.ForestRegressor(3, criterion=OnExtras()).fit(X, y, X[:, 0] > 0, extras=X[:, 4])
    assert forest.feature_importances_[4] > 0.99


def test_a_criterion_that_sees_no_gain_grows_no_split(data):
    class Indifferent(Criterion):
        def impurity(self, mean):
            return np.zeros(len(mean))

    assert spore.ForestRegressor(3, criterion=Indifferent()).fit(*data).trees_.n_leaves == 3


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_exception_in_a_criterion_keeps_its_traceback(data, n_jobs):
    class Broken(Criterion):
        def impurity(self, mean):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine") as caught:
        spore.ForestRegressor(criterion=Broken(), n_jobs=n_jobs).fit(*data)
    assert "impurity" in str(caught.getrepr())


def criterion_with(**members):
    return type("Mine", (ByImpurity,), members)()


@pytest.mark.parametrize(
    ("criterion", "message", "stops_fit"),
    [
        (criterion_with(statistics=lambda self, targets: targets.y[:, 0]), "statistics returned the wrong shape", True),
        (criterion_with(statistics=lambda self, targets: targets.y * np.nan), "statistics returned NaN", True),
        (criterion_with(impurity=lambda self, mean: mean[:, :1]), "impurity returned the wrong shape", True),
        (criterion_with(impurity=lambda self, mean: mean[:, 0] * np.nan), "NaN", True),
        (criterion_with(native_gain=NATIVE_GAIN(lambda *arguments: None)), r"without setting ok\[0\]", True),
        (criterion_with(native_gain=print), "must be a numba cfunc", True),
        (criterion_with(impurity=lambda self, mean: (mean**2).sum(1)), "sign", False),
        (criterion_with(gain=lambda self, left, right: left.weight * right.weight), "useless split", False),
        (
            criterion_with(gain=lambda self, left, right: left.weight / left.weight.sum()),
            "depends on the others",
            False,
        ),
    ],
)
def test_the_usual_mistakes_are_named(data, criterion, message, stops_fit):
    with pytest.raises(ValueError, match=message):
        check_criterion(criterion)
    if stops_fit:
        with pytest.raises((ValueError, RuntimeError), match=message):
            spore.ForestRegressor(2, criterion=criterion).fit(*data)


@pytest.mark.parametrize("criterion", ["variance", "gaussian", "poisson", "entropy", "gini", Circular(7), Mixed()])
def test_the_built_in_criteria_pass_the_check(criterion):
    assert check_criterion(criterion) is None


def test_a_saved_model_predicts_without_its_criterions_code(data, tmp_path):
    X, y, _ = data
    forest = spore.DensityForest(3, criterion=Mixed(ByGain(), Native())).fit(X, y)
    forest.save(tmp_path / "custom.spore")
    program = "import spore; print(spore.load('custom.spore').predict([[0.5] * 6]).tolist())"
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.strip() == str(forest.predict([[0.5] * 6]).tolist())
    with pytest.raises(ValueError, match="set criterion to your ByGain"):
        spore.load(tmp_path / "custom.spore").fit(X, y)


def test_rounding_takes_no_mean_outside_the_range_of_its_statistic():
    class Poisson(Criterion):  # as in the guide
        def impurity(self, mean):
            assert mean.min() >= 0
            return -mean[:, 0] * np.log(mean[:, 0] + 1e-12)

    class Bernoulli(Criterion):
        def impurity(self, mean):
            assert 0 <= mean.min() <= mean.max() <= 1
            return (mean * (1 - mean))[:, 0]

    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(3000, 3)), rng.uniform(size=3000)
    claims = 1000.1 * rng.poisson(np.exp(X[:, 0] - 1))
    for criterion, y in (Poisson(), claims), (Bernoulli(), claims == 0):
        assert spore.ForestRegressor(3, criterion=criterion, random_state=0).fit(X, y, weights).score(X, y) > 0.5


def test_a_subclass_of_a_built_in_criterion_uses_its_own_impurity(data):
    class Indifferent(Variance):
        def impurity(self, mean):
            return np.zeros(len(mean))

    assert spore.ForestRegressor(3, criterion=Indifferent()).fit(*data).trees_.n_leaves == 3


class Guarded(Variance):
    def __init__(self, least):
        self.least = least

    def gain(self, left, right):
        return np.where(np.minimum(left.weight, right.weight) < self.least, -np.inf, super().gain(left, right))


def test_a_subclass_can_build_on_the_native_gain_and_keeps_its_attributes(data):
    X, y, _ = data
    guarded = spore.ForestRegressor(2, criterion=Guarded(40), bootstrap=False, random_state=0)
    guarded = clone(pickle.loads(pickle.dumps(guarded)))
    expected = spore.ForestRegressor(2, min_samples_leaf=40, bootstrap=False, random_state=0)
    np.testing.assert_array_equal(guarded.fit(X, y).apply(X), expected.fit(X, y).apply(X))


def test_a_native_gain_may_belong_to_an_instance_or_be_made_on_demand(data):
    class OnDemand(Criterion):
        @property
        def native_gain(self):
            return NATIVE_GAIN(lambda *arguments: ctypes_variance(*arguments))

    X, y, _ = data
    own = Criterion()
    own.native_gain = ctypes_variance
    settings = {"min_samples_leaf": 50, "random_state": 0}
    forests = [spore.ForestRegressor(2, criterion=each, **settings) for each in (own, OnDemand(), "variance")]
    first, second, expected = (clone(forest).fit(X, y).apply(X) for forest in forests)
    np.testing.assert_array_equal([first, second], [expected, expected])


def test_an_address_does_not_travel_to_another_process():
    own = Criterion()
    own.native_gain = Variance.native_gain
    with pytest.raises(ValueError, match="a class that it can import"):
        pickle.dumps(Gain(own))
    assert pickle.loads(pickle.dumps(Gain(Variance()))).resolve() == Variance.native_gain


def test_a_criterion_cannot_change_the_users_targets(data):
    class InPlace(ByImpurity):
        def statistics(self, targets):
            return np.subtract(targets.y, 1, out=targets.y)

    with pytest.raises(ValueError, match="read-only"):
        spore.ForestRegressor(1, criterion=InPlace()).fit(*data)
    assert data[1].flags.writeable


@pytest.mark.parametrize("criterion", [ByImpurity(), ByGain(), Native()], ids=repr)
@pytest.mark.parametrize("max_features", [1, None])
def test_the_same_formula_breaks_ties_and_stops_alike_in_every_form(criterion, max_features):
    rng = np.random.default_rng(0)
    X, corners = rng.integers(4, size=(300, 5)), np.indices((2, 2, 2)).reshape(3, -1).T
    tables = [(X, rng.integers(3, size=300)), (X, rng.normal(size=300)), (corners, corners.sum(1) % 2)]
    for (X, y), bootstrap in itertools.product(tables, (True, False)):
        settings = {"max_features": max_features, "bootstrap": bootstrap, "random_state": 0}
        theirs, ours = (
            spore.ForestRegressor(2, criterion=each, **settings).fit(X, y) for each in (criterion, "variance")
        )
        np.testing.assert_array_equal(theirs.trees_.feature, ours.trees_.feature)
        np.testing.assert_array_equal(theirs.trees_.threshold, ours.trees_.threshold)


@pytest.mark.parametrize("name", ["gini", "entropy"])
def test_a_users_class_impurity_grows_the_whole_tree_of_the_built_in_one(name):
    class Mine(Criterion):
        def statistics(self, targets):
            return np.eye(9)[targets.labels]

        def impurity(self, mean):
            return -(mean * (mean if name == "gini" else np.log(mean + 1e-300))).sum(1)

    rng = np.random.default_rng(0)
    X, y = rng.integers(5, size=(600, 5)), rng.integers(9, size=600)
    theirs, ours = (spore.ForestClassifier(3, criterion=each, random_state=0).fit(X, y) for each in (Mine(), name))
    np.testing.assert_array_equal(theirs.apply(X), ours.apply(X))


def test_a_gain_of_zero_still_forbids_small_sides(data):
    class Wary(ByGain):
        def gain(self, left, right):
            return super().gain(left, right) * (np.minimum(left.weight, right.weight) >= 40)

    forest = spore.ForestRegressor(1, criterion=Wary(), bootstrap=False).fit(*data[:2])
    assert np.bincount(forest.apply(data[0])[:, 0]).min() >= 40
