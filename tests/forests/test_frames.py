"""Data frames: their names, their dates and their missing labels."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import spore
from spore.columns import read_table

MODELS = [spore.ForestRegressor(3), spore.StagedForest(spore.DensityForest(3), 2, out_of_bag=False)]
X = np.random.default_rng(0).normal(size=(200, 2))
INSTANTS = np.datetime64("2024-03-01", "us") + np.random.default_rng(0).integers(10**13, size=200)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("frame", "names"),
    [
        (pd.DataFrame, ["a", 2020]),
        (pd.DataFrame, [0, 1]),
        (pd.DataFrame, [7, 3]),
        (pa.table, "ab"),
        (pl.DataFrame, "ab"),
    ],
)
def test_columns_are_matched_by_name(model, frame, names):
    columns = dict(zip(names, X.T, strict=True))
    model.fit(frame(columns), X[:, 0])
    np.testing.assert_array_equal(model.predict(frame(columns)), model.predict(X))
    swapped = dict(reversed(columns.items()))
    np.testing.assert_array_equal(model.predict(frame(swapped)), model.predict(X))
    np.testing.assert_array_equal(model.predict(frame({"note": ["unused"] * 200} | swapped)), model.predict(X))


def test_a_missing_or_repeated_column_is_refused_by_name():
    forest = spore.ForestRegressor(3).fit(pd.DataFrame(X, columns=["a", "b"]), X[:, 0])
    with pytest.raises(ValueError, match=r"missing: \['b'\]"):
        forest.predict(pd.DataFrame(X, columns=["a", "B"]))
    with pytest.raises(ValueError, match=r"more than once: \['a'\]"):
        forest.predict(pd.DataFrame(X[:, [0, 1, 1]], columns=["a", "b", "a"]))


def test_a_frame_without_names_is_as_good_as_an_array():
    forest = spore.ForestRegressor(3).fit(pd.DataFrame(X, columns=["a", "b"]), X[:, 0])
    np.testing.assert_array_equal(forest.predict(pd.DataFrame(X)), forest.predict(X))
    assert not hasattr(forest.fit(pd.DataFrame(X), X[:, 0]), "feature_names_in_")


@pytest.mark.parametrize("model", MODELS)
def test_the_same_instants_give_the_same_answer_in_any_unit_zone_or_library(model, tmp_path):
    instants = np.where(np.arange(200) % 20, INSTANTS, np.datetime64("NaT", "us"))
    columns, y = {"when": instants, "x": X[:, 0]}, (INSTANTS - INSTANTS.min()).astype(float)
    model.fit(pl.DataFrame(columns), y).save(tmp_path / "dated.spore")
    assert model.score(pl.DataFrame(columns), y) > 0.8
    in_tokyo = pd.DataFrame(columns).assign(when=lambda frame: frame.when.dt.tz_localize("UTC").dt.tz_convert("Japan"))
    in_nanoseconds = columns | {"when": instants.astype("datetime64[ns]")}
    loaded = spore.load(tmp_path / "dated.spore")
    for frame in (pl.DataFrame(in_nanoseconds), pa.table(in_nanoseconds), in_tokyo, pa.Table.from_pandas(in_tokyo)):
        np.testing.assert_array_equal(loaded.predict(frame), model.predict(pl.DataFrame(columns)))
    with pytest.raises(ValueError, match="numbers in column 'when', where fit was given dates"):
        loaded.predict(pl.DataFrame(columns).to_numpy())


def test_days_and_durations_count_in_seconds():
    days = [datetime.date(1970, 1, 2), datetime.date(1970, 1, 4)]
    for frame in (
        pl.DataFrame({"t": days}),
        pa.table({"t": days}),
        pd.DataFrame({"t": pd.to_timedelta([1, 3], "D")}),
        pd.DataFrame({"t": days}),
    ):
        assert spore.ForestRegressor(1, bootstrap=False).fit(frame, [0, 1]).trees_.threshold == 2 * 86400


def test_a_column_of_other_objects_is_refused_by_name():
    with pytest.raises(ValueError, match="column 'tags' of X must hold numbers"):
        spore.ForestRegressor(1).fit(pd.DataFrame({"x": [1, 2], "tags": [{"a": 1}, {"b": 2}]}), [0, 1])


@pytest.mark.parametrize(
    "labels",
    [
        np.array([True, False, np.nan], object),
        np.array([1, 2, None], object),
        np.ma.masked_array([1, 2, 3], [0, 0, 1]),
        ("a", "b", np.nan),
        pd.array(["a", "b", None], "string"),
        pd.array([True, False, None], "boolean"),
        pd.Categorical(["a", "b", None]),
        pl.Series(["a", "b", None]),
        np.array(["2020", "2021", "NaT"], "datetime64[Y]"),
    ],
)
def test_missing_labels_and_groups_are_refused(labels):
    with pytest.raises(ValueError, match="y has missing values"):
        spore.ForestClassifier(1).fit(X[:3], labels)
    with pytest.raises(ValueError, match="groups has missing values"):
        spore.ForestRegressor(1).fit(X[:3], X[:3, 0], groups=labels)


@pytest.mark.parametrize(
    "model", [*MODELS, spore.DensityForest(3), spore.baselines.AdaBoostForest(spore.DensityForest(2))]
)
def test_a_single_column_of_targets_predicts_as_a_vector_does(model):
    expected = model.set_params(random_state=0).fit(X, X[:, 0]).predict(X)
    predicted = model.fit(X, pd.DataFrame({"y": X[:, 0]})).predict(X)
    assert predicted.shape == (200,) and (predicted == expected).all()


def test_text_is_read_alike_from_every_library_and_an_unseen_value_is_missing(tmp_path):
    towns, y = ["Oslo", "None", None, "Bern"] * 10, [1.0, 2, 3, 4] * 10
    columns = {"town": towns, "x": [0] * 40}
    spore.ForestRegressor(1, bootstrap=False).fit(pd.DataFrame(columns), y).save(tmp_path / "towns.spore")
    forest = spore.load(tmp_path / "towns.spore")
    typed = pd.DataFrame(columns).astype({"town": "category"}), pl.DataFrame(columns).cast({"town": pl.Categorical})
    for frame in (pl.DataFrame(columns), pa.table(columns), *typed):
        np.testing.assert_array_equal(forest.predict(frame), y)
        np.testing.assert_array_equal(spore.ForestRegressor(1, bootstrap=False).fit(frame, y).predict(frame), y)
    for town in ("Lima", None):
        assert forest.predict(pd.DataFrame({"town": [town], "x": [0]})) == 3
    np.testing.assert_array_equal(forest.predict([["Bern", 0], ["Lima", 0]]), [4, 3])
    with pytest.raises(ValueError, match="'town' of X must hold the labels"):
        forest.predict(np.zeros((1, 2)))


def test_ordered_categories_keep_their_order_and_their_unseen_levels():
    frame = pd.DataFrame({"size": pd.Categorical(["S", "S", "L"], ["S", "M", "L"], ordered=True)})
    assert spore.ForestRegressor(1).fit(frame, [0, 0, 1]).columns_.categories == [["S", "M", "L"]]


def test_nullable_and_boolean_columns_are_read_alike_from_every_library():
    columns = {"n": [1, None, 3, 4], "flag": [True, False, None, True], "x": [0.5, 1.5, 2.5, None], "none": [None] * 4}
    expected = np.array(list(columns.values()), float).T
    nullable = pd.DataFrame(columns).convert_dtypes()
    for frame in (pd.DataFrame(columns), nullable, pl.DataFrame(columns), pa.table(columns)):
        np.testing.assert_array_equal(read_table(frame).values, expected)


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        (pd.Categorical([10, 9, 7]), ["7", "9", "10"]),
        (["10", "9", "7.5"], None),
        ([str(number) for number in range(50)], None),
        (["10", "9", "7"], ["7", "9", "10"]),
        (pd.period_range("2020-01", periods=2, freq="M"), ["2020-01", "2020-02"]),
        ([f"id{number}" for number in range(50)] + ["shop"] * 2, ["shop"]),
        (["10", "09", "7"], ["7", "09", "10"]),
        ([1, "one", 2.0], ["1", "2", "one"]),
        (["90071992547409921", "90071992547409922", "1"], ["1", "90071992547409921", "90071992547409922"]),
    ],
)
def test_which_values_become_labels(values, labels):
    assert read_table(pd.DataFrame({"x": values})).columns.categories == (labels and [labels])


def test_a_category_of_whole_numbers_is_the_same_among_floats():
    forest = spore.ForestRegressor(1, bootstrap=False).fit(pd.DataFrame({"shop": pd.Categorical([7, 3, 5])}), [1, 2, 3])
    np.testing.assert_array_equal(forest.predict(pd.DataFrame({"shop": [5.0, 7.0, np.nan]}))[:2], [3, 1])
    np.testing.assert_array_equal(forest.predict(np.array([[5], [7]])), [3, 1])


def test_a_row_whose_date_is_missing_is_taken_though_its_column_has_no_type():
    forest = spore.ForestRegressor(3).fit(pd.DataFrame({"when": INSTANTS}), X[:, 0])
    missing = forest.predict(pd.DataFrame({"when": np.array(["NaT"], "datetime64[s]")}))
    assert forest.predict(pd.DataFrame({"when": [None]})) == missing == forest.predict(pl.DataFrame({"when": [None]}))


def one_tree(values, y):
    return spore.ForestRegressor(1, bootstrap=False).fit(pd.DataFrame({"c": values}), y)


def test_arrows_dictionaries_and_batches_are_read_with_their_nulls():
    coded = pa.table({"c": pa.array([1, 3, 5, None]).dictionary_encode()})
    y = [1, 3, 5, 100]
    for frame in (coded, coded.to_batches()[0], coded.to_pandas(types_mapper=pd.ArrowDtype)):
        np.testing.assert_array_equal(one_tree([1, 3, 5, np.nan], y).predict(frame), y)
        np.testing.assert_array_equal(spore.ForestRegressor(1, bootstrap=False).fit(frame, y).predict(coded), y)


def test_a_number_finds_the_label_that_spells_it_but_is_no_code():
    assert one_tree(["02134", "10001"], [1, 2]).predict(pd.DataFrame({"c": [10001, 2134]})).tolist() == [2, 1]
    assert one_tree(pd.Categorical([True, False]), [1, 2]).predict(pd.DataFrame({"c": [0, 1]})).tolist() == [2, 1]
    with pytest.raises(ValueError, match="'c' of X must hold the labels"):
        one_tree(["a", "b"], [1, 2]).predict(pd.DataFrame({"c": [0, 1]}))


def test_ids_in_the_order_of_the_target_do_not_flatter_the_out_of_bag_score():
    frame = pd.DataFrame({"id": [f"u{row:03}" for row in range(200)], "x": X[:, 0]})
    assert spore.ForestClassifier(oob_score=True, random_state=0).fit(frame, np.arange(200) < 100).oob_score_ < 0.65


def test_a_warm_start_learns_new_labels():
    forest = one_tree(["a", "b"], [1, 2]).set_params(warm_start=True, n_estimators=2)
    forest.fit(new := pd.DataFrame({"c": ["c", "d"]}), [10, 20])
    assert forest.estimators_[1].predict(new).tolist() == [10, 20]
    assert forest.estimators_[0].predict(pd.DataFrame({"c": ["a", "b"]})).tolist() == [1, 2]


def test_a_frames_own_values_predict_alike_and_a_lazy_frame_is_refused():
    frame = pd.DataFrame({"town": ["a", "b", None], "n": pd.array([1, None, 3]), "when": INSTANTS[:3]})
    forest = spore.ForestRegressor(9).fit(frame, [1, 2, 3])
    np.testing.assert_array_equal(forest.predict(frame.to_numpy()), forest.predict(frame))
    with pytest.raises(ValueError, match="collect it first"):
        forest.predict(pl.from_pandas(frame).lazy())
