import importlib
import io
import json
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spore
from spore.stored import Stored


@pytest.fixture
def saved(table, tmp_path):
    path = tmp_path / "ein Modell ä.spore"
    spore.ForestRegressor(3, max_depth=3, random_state=0).fit(*table[:2]).save(path)
    return path


def rewrite(path, change):
    """Let `change(document, arrays)` edit a model file."""
    with zipfile.ZipFile(path) as archive:
        document = json.loads(archive.read("model.json"))
        arrays = {name: np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if name != "model.json"}
    change(document, arrays)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", json.dumps(document))
        for name, array in arrays.items():
            with archive.open(name, "w") as member:
                np.save(member, array)


def tree_array(document, arrays, field):
    return arrays[f"{document['model']['state']['model_']['state']['trees']['state'][field]['array']}.npy"]


@pytest.mark.parametrize(
    "model", [spore.DensityForest(4, split="oblique"), spore.StagedForest.paper(n_stages=2)], ids=["oblique", "staged"]
)
def test_a_model_comes_back_whole_from_a_file_and_from_a_pickle(table, tmp_path, model):
    X, y, labels = table
    frame = pd.DataFrame(X, columns=list("abcdé"))
    density = model.fit(frame, 20 * y, labels=pd.Series(labels)).predict_density(frame)
    model.save(tmp_path / "first.spore")
    for copy in (spore.load(tmp_path / "first.spore"), pickle.loads(pickle.dumps(model))):
        assert repr(copy) == repr(model) and list(copy.feature_names_in_) == list("abcdé")
        np.testing.assert_array_equal(copy.predict_density(frame), density)
        np.testing.assert_array_equal(copy.predict_label(frame), model.predict_label(frame))
        copy.save(tmp_path / "second.spore")
        assert (tmp_path / "second.spore").read_bytes() == (tmp_path / "first.spore").read_bytes()


def test_a_file_cut_short_or_of_another_kind_is_refused_by_name(saved):
    for content in (saved.read_bytes()[:-30], b"", pickle.dumps({"a": 1})):
        saved.write_bytes(content)
        with pytest.raises(ValueError, match=f"{saved.name} is damaged"):
            spore.load(saved)


def test_a_newer_format_asks_for_an_upgrade(saved):
    rewrite(saved, lambda document, arrays: document.update(version=3))
    with pytest.raises(ValueError, match=r"model format 3.*upgrade"):
        spore.load(saved)


def test_a_feature_out_of_range_is_refused(saved):
    rewrite(saved, lambda *file: tree_array(*file, "feature").put(0, 5))
    with pytest.raises(ValueError, match="feature is out of range"):
        spore.load(saved)


def test_a_split_that_would_be_its_own_child_is_refused(saved):
    rewrite(saved, lambda *file: tree_array(*file, "is_split").put([0, 14], [False, True]))
    with pytest.raises(ValueError, match="do not form trees"):
        spore.load(saved)


def test_pickled_arrays_are_never_read(saved):
    rewrite(saved, lambda document, arrays: arrays.update({"0.npy": np.array([print], object)}))
    with pytest.raises(ValueError, match="wrong type"):
        spore.load(saved)


def test_a_full_disk_leaves_the_old_file(saved, monkeypatch):
    before, model = saved.read_bytes(), spore.load(saved)

    def fail(*arguments, **keywords):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", fail)
    with pytest.raises(OSError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda document, arrays: document.pop("model"), "lacks the entry 'model'"),
        (lambda document, arrays: document.update(version=0), "its version is 0"),
        (lambda document, arrays: document.update(model=[1]), "holds no model"),
        (lambda document, arrays: document.update(model=json.loads("[" * 600 + "]" * 600)), "nested too deeply"),
        (lambda document, arrays: arrays.pop("0.npy"), "0.npy is missing"),
        (lambda document, arrays: arrays.update({"0.npy": np.empty((2**40, 0), "u1")}), "impossible shape"),
        (lambda document, arrays: arrays.update({"0.npy": np.eye(2, dtype="u1", order="F")}), "not in C order"),
    ],
)
def test_damage_is_named(saved, change, message):
    rewrite(saved, change)
    with pytest.raises(ValueError, match=message):
        spore.load(saved)


@pytest.mark.parametrize(
    ("method", "message"), [(zipfile.ZIP_DEFLATED, "description is over"), (zipfile.ZIP_BZIP2, "other than deflate")]
)
def test_a_zip_bomb_is_refused(saved, method, message):
    with zipfile.ZipFile(saved, "w", method) as archive:
        archive.writestr("model.json", "[" + "[], " * 2_000_000 + "0]")
    with pytest.raises(ValueError, match=message):
        spore.load(saved)


def test_a_long_description_that_would_deflate_like_a_bomb_is_saved_so_that_it_loads(tmp_path):
    frame = pd.DataFrame({"a" * 8_000_000: [0.0, 1]})
    spore.ForestRegressor(1).fit(frame, [0, 1]).save(tmp_path / "long.spore")
    assert list(spore.load(tmp_path / "long.spore").feature_names_in_) == list(frame)


def test_saving_again_keeps_a_file_private(saved):
    saved.chmod(0o600)
    spore.load(saved).save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600


def test_large_arrays_come_back_whether_or_not_they_compress(tmp_path):
    X, y = np.arange(6000.0)[:, None], np.random.default_rng(0).normal(size=(6000, 100))
    for targets in (y, y.round(1)):
        spore.ForestRegressor(1, bootstrap=False, max_bins=6000).fit(X, targets).save(tmp_path / "wide.spore")
        np.testing.assert_array_equal(spore.load(tmp_path / "wide.spore").predict(X), targets)


def test_a_field_from_a_later_release_is_refused_by_name(saved):
    rewrite(saved, lambda document, arrays: document["model"]["state"]["model_"]["state"].update(linear_leaves=1))
    with pytest.raises(ValueError, match=r"linear_leaves.*upgrade"):
        spore.load(saved)


def test_the_written_schema_lists_each_kind_with_its_fields():
    for module in spore._HOMES:
        importlib.import_module(module)
    page = (Path(__file__).parents[2] / "docs/reference/model-format.md").read_text(encoding="utf-8")
    rows = (re.findall(r"`(\w+)`", line) for line in page.partition("## Kinds")[2].splitlines() if line[:3] == "| `")
    written = {kind: sorted(fields) for kind, *fields in rows}
    kinds = {name: kind for name, kind in Stored.kinds.items() if kind.__module__.startswith("spore.")}
    parameters = {name: kind().get_params(False) if hasattr(kind, "get_params") else () for name, kind in kinds.items()}
    assert written == {name: sorted(set(kind._fields()) - set(parameters[name])) for name, kind in kinds.items()}


@pytest.mark.parametrize("name", ["regressor", "circular", "oblique", "converted", "density", "staged", "baseline-gbt"])
def test_a_version_1_model_can_be_saved_as_version_2(name, tmp_path):
    old, X = spore.load(Path(__file__).parents[1] / "models" / f"{name}.spore"), np.eye(4)
    old.save(tmp_path / "new.spore")
    np.testing.assert_array_equal(spore.load(tmp_path / "new.spore").predict(X), old.predict(X))


def test_labels_of_numpys_string_type_and_their_weights_are_saved(table, tmp_path):
    X, y, _ = table
    labels = np.array(["nein", "jä"], "T")[(y > 0).astype(int)]
    forest = spore.ForestClassifier(3, class_weight={"jä": 2}).fit(X, labels)
    forest.save(tmp_path / "text.spore")
    np.testing.assert_array_equal(spore.load(tmp_path / "text.spore").predict(X), forest.predict(X))
