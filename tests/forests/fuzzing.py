"""Damages model files at random. Each must load and predict, or be refused with a ValueError.

Run it alone as `python tests/forests/fuzzing.py 20000`.
"""

import io
import json
import random
import sys
import tempfile
import tracemalloc
import warnings
import zipfile
from pathlib import Path

import numpy as np

import spore

MODELS = Path(__file__).parents[1] / "models"
FORESTS = ["regressor", "circular", "oblique", "classifier", "converted", "density", "staged"]
ODD_VALUES = [None, True, -1, 0, 1, 2, 2**31, 2**63, 10**30, 1e308, float("nan"), "", "x", [], {}, {"tuple": []}]


def places(item):
    """Every (container, key) in a JSON document."""
    for key in item if isinstance(item, dict) else range(len(item)) if isinstance(item, list) else ():
        yield item, key
        yield from places(item[key])


def damage_bytes(content, rng):
    content = bytearray(content)
    if rng.random() < 0.2:
        return content[: rng.randrange(len(content))]
    for _ in range(rng.choice([1, 1, 3, 20])):
        content[rng.randrange(len(content))] = rng.choice([0, 1, 127, 128, 255, rng.randrange(256)])
    return content


def damage_document(content, rng):
    document = json.loads(content)
    (container, key), (other, other_key) = rng.choices(list(places(document)), k=2)
    if rng.random() < 0.15:
        del container[key]
    else:
        container[key] = json.loads(json.dumps(rng.choice([*ODD_VALUES, *[other[other_key]] * 6])))
    return json.dumps(document)


def damage_array(content, rng):
    array, out = np.load(io.BytesIO(content)), io.BytesIO()
    if rng.random() < 0.3 or array.size == 0:
        array = rng.choice([array[1:], array[::-1], array[:0], array[None], np.concatenate([array, array])])
    else:
        first, second = rng.randrange(array.size), rng.randrange(array.size)
        array.flat[[first, second]] = array.flat[[second, first]]
        if rng.random() < 0.6:
            array.flat[first] = np.array(rng.choice([-1, 0, 1, 200, 2**31 - 1, np.inf, np.nan])).astype(array.dtype)
    np.save(out, array)
    return out.getvalue()


def damage(content, rng):
    """Most damage is done inside a valid zip, since its checksums would catch the rest."""
    if rng.random() < 0.15:
        return damage_bytes(content, rng)
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(out, "w") as copy:
        victim = "model.json" if rng.random() < 0.4 else rng.choice(source.namelist())
        harm = damage_bytes if rng.random() < 0.2 else damage_document if victim == "model.json" else damage_array
        for name in source.namelist():
            copy.writestr(name, harm(source.read(name), rng) if name == victim else source.read(name))
    return out.getvalue()


def boosted_model(path):
    """With steps, categories, a link, and an output for each tree."""
    header = "tree version=v4 num_tree_per_iteration=2 max_feature_idx=3 objective=multiclass feature_names=a,b,c,d"
    tree = """ Tree=0 num_leaves=3 split_feature=1,0 split_gain=7,4 threshold=0,0.3 decision_type=1,6 left_child=-1,-2
    right_child=1,-3 leaf_value=1,2,3 leaf_count=6,9,4 internal_count=19,13 cat_boundaries=0,2 cat_threshold=5,1"""
    path.write_text("\n".join((header + 4 * tree).split()).replace(",", " ") + "\nend of trees")
    return spore.convert(path)


def fuzz(count, seed=0):
    """Returns how many of the files loaded."""
    rng, n_loaded = random.Random(seed), 0
    originals = [(MODELS / f"{name}.spore").read_bytes() for name in FORESTS]
    X = np.random.default_rng(0).normal(size=(70, 4))
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        path = Path(folder) / "damaged.spore"
        for model in [*(spore.load(MODELS / f"{name}.spore") for name in FORESTS), boosted_model(path)]:
            model.save(path)  # in the current format
            originals.append(path.read_bytes())
        for _ in range(count):
            path.write_bytes(damage(rng.choice(originals), rng))
            try:
                model = spore.load(path)
            except ValueError:
                continue
            model.n_jobs = 2  # like any parameter, it is checked where it is used
            for method in ("predict", "predict_proba", "predict_density"):
                for rows in (X, X[:1]) if hasattr(model, method) else ():
                    getattr(model, method)(rows)
            n_loaded += 1
    return n_loaded


if __name__ == "__main__":
    n_files = int(sys.argv[1])
    n_loaded = fuzz(n_files)
    print(f"{n_files - n_loaded} refused, {n_loaded} loaded")
    if tracemalloc.is_tracing():
        print(f"peak memory {tracemalloc.get_traced_memory()[1] >> 20} MB")
