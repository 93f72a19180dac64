"""What scikit-learn's tools and ONNX Runtime get from a forest."""

import numpy as np
import onnxruntime
import pytest
import sklearn
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import spore


def test_routed_groups_reach_the_bags():
    rng, groups = np.random.default_rng(0), np.arange(600) // 6
    X, y = rng.normal(size=(100, 3))[groups], rng.normal(size=100)[groups]  # only a leak can predict this
    pipeline = make_pipeline(StandardScaler(), spore.ForestRegressor(40, oob_score=True, random_state=0))
    with sklearn.config_context(enable_metadata_routing=True):
        folds = cross_validate(pipeline, X, y, cv=GroupKFold(2), params={"groups": groups}, return_estimator=True)
        assert all(fitted[-1].oob_score_ < 0.2 for fitted in [*folds["estimator"], pipeline.fit(X, y, groups=groups)])
        assert pipeline.fit(X, y)[-1].oob_score_ > 0.9


def test_releases_of_scikit_learn_without_tags_can_tell_a_classifier():
    assert spore.ForestClassifier()._estimator_type == "classifier"
    assert spore.StagedForest(spore.ForestClassifier())._estimator_type == "classifier"
    assert spore.DensityForest()._estimator_type == "regressor"


def test_a_split_that_is_no_threshold_is_not_converted(table):
    model = DecisionTreeRegressor(max_depth=2).fit(*table[:2])
    model.tree_.threshold[0] = -np.inf  # as scikit-learn marks a split on categories
    with pytest.raises(ValueError, match="categorical_features"):
        spore.from_sklearn(model)


@pytest.mark.parametrize("unit", [1, 1e-60])
def test_onnx_keeps_the_digits_of_a_target_far_from_zero(table, unit):
    X = unit * table[0] if unit < 1 else table[0].astype(np.float32)
    forest = spore.ForestRegressor(200, max_depth=4, random_state=0).fit(X, table[0][:, :2] * 10 + [-3e6, 5e4])
    (found,) = onnxruntime.InferenceSession(forest.to_onnx().SerializeToString()).run(None, {"X": X})
    assert (abs(found - forest.predict(X)) <= np.spacing(abs(found))).all()


def test_the_text_of_a_long_chain_grows_only_with_its_length():
    forest = spore.ForestClassifier(1, bootstrap=False, max_bins=3000).fit(
        np.arange(3000.0)[:, None], np.arange(3000) % 2
    )
    assert forest.trees_.depth > 1000 and len(forest.dump()) < 350 * 6000
