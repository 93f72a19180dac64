import subprocess
import sys

import numpy as np
import pytest

import spore
from spore.criteria import NATIVE_GAIN, Circular, Criterion, Mixed, check_criterion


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
