"""Damage the files that originals.py wrote, and use whatever still loads.

Each file must give a working model, or a ValueError that names it, in little time and memory. The same folder and seed
give the same files. One that fails is kept in the folder, and after a crash the culprit is the one named `damaged`.
"""

import argparse
import faulthandler
import random
import shutil
import sys
import time
import traceback
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from mutations import damage

import spore
from spore.hand.finding import find_hands
from spore.hand.joints import JointEstimator
from spore.hand.paper_joints import PaperJointEstimator
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

# The originals are a few kilobytes. But one may claim 4 million features, and its rows and SHAP values are that wide.
MOST_BYTES, MOST_BYTES_A_FEATURE, MOST_SECONDS = 100 << 20, 400, 10
MASK, PHOTO = (render(Scenes.of("v"))[0] for render in (render_masks, render_photos))
(SILHOUETTE,) = find_hands(MASK)
ON_ROWS = "predict predict_proba predict_raw predict_density predict_label predict_hypotheses apply score_samples"
# A sound model may lack what these need. It must then say so itself.
MAY_REFUSE = "shap_values predict_interval decision_path"


def own_error(error):
    """Whether spore raised it on purpose, and not NumPy in passing."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    return Path(spore.__file__).parent in Path(last.filename).parents and last.line.startswith("raise")


def tables(model):
    """Rows of the model's columns: one, and enough for the vector walks, with and without missing values."""
    columns, rng = model.columns_, np.random.default_rng(0)
    X = 3 * rng.standard_normal((min(140, 1 + 10_000 // columns.count), columns.count))
    inputs = getattr(getattr(model, "model_", None), "inputs", None)
    X[::2] *= 40  # as far as the codes of a large set of categories
    X = X.round() if getattr(inputs, "library", None) == "CatBoost" else X
    if not columns.is_plain:
        X = pd.DataFrame(X, columns=columns.names)
        for name in X.columns[[] if columns.is_time is None else columns.is_time]:
            X[name] = pd.to_timedelta(X[name], "D")
        for name, categories in zip(X.columns, columns.categories or (), strict=False):
            if categories:
                X[name] = [categories[row * 7 % len(categories)] for row in range(len(X))]
        return [X[:1], X]
    takes_nan = not isinstance(model, spore.SpecializedMaps) and not getattr(inputs, "statistics", None)
    return [X[:1], X, *[np.where(X > 3, np.nan, X)] * takes_nan]


def use(model):
    if isinstance(model, spore.HandEstimator):
        for image in MASK, PHOTO:
            spore.draw(image, model.estimate(image, order="bgr", fov=60))
        model.set_params(n_jobs=1, verbose=0).predict([MASK])
    elif isinstance(model, JointEstimator):
        model.read(SILHOUETTE, photo=PHOTO)
    elif isinstance(model, PaperJointEstimator):
        model.predict([MASK])
    else:
        model.n_jobs = 2  # like any parameter, it is checked where it is used
        use_on_rows(model)
    repr(model)


def use_on_rows(model):
    for X in tables(model):
        for name in ON_ROWS.split():
            if hasattr(model, name) and (name != "predict_label" or hasattr(model, "classes_")):
                getattr(model, name)(X)
        for name in MAY_REFUSE.split():
            try:
                getattr(model, name, len)(X)
            except ValueError as error:
                if not own_error(error):
                    raise
    if hasattr(model, "dump"):
        model.dump(0), model.dump(len(model.trees_) - 1)


def load_and_use(read, path):
    """The model, or None if it is refused."""
    try:
        model = read(path)
    except ValueError as error:
        assert path.name in str(error), error
        return None
    try:
        use(model)
    except ValueError as error:
        if "too large for float32" not in str(error):  # as a row may be, once a model has scaled it by 1e38
            raise
    return model


def try_file(read, path):
    tracemalloc.clear_traces()
    faulthandler.dump_traceback_later(60 * MOST_SECONDS, exit=True)
    start, model = time.process_time(), load_and_use(read, path)
    assert time.process_time() - start < MOST_SECONDS, "it took too long"
    allowed = MOST_BYTES + MOST_BYTES_A_FEATURE * getattr(model, "n_features_in_", 0)
    assert tracemalloc.get_traced_memory()[1] < allowed, "it took too much memory"
    return model is not None


def fuzz(folder, count, seed):
    """Try `count` damaged copies of one parser's files, and return how many loaded and how many failed."""
    read = spore.load if folder.name.startswith("format") else spore.convert
    originals, path = sorted(folder.iterdir()), folder.with_name("damaged")
    for original in originals:
        use(read(original))
    tracemalloc.start()  # and never stop: that crashes Python if a thread ends at the same moment
    n_loaded = n_failed = 0
    for number in range(count):
        original = originals[number % len(originals)]
        path.write_bytes(damage(original.read_bytes(), random.Random(f"{seed} {number}")))
        try:
            n_loaded += try_file(read, path)
        except Exception as error:
            n_failed += 1
            kept = shutil.copy(path, folder.with_name(f"failed-{folder.name}-{seed}-{number}"))
            last = [line for line in traceback.extract_tb(error.__traceback__) if "site-packages" not in line.filename][
                -1
            ]
            print(
                f"{kept} ({original.name}): {Path(last.filename).name}:{last.lineno}: {error!r:.200}", file=sys.stderr
            )
    return n_loaded, n_failed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int, help="of files for each parser")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--parsers", default="*", help="a pattern, such as 'xgboost*'")
    arguments, any_failed = parser.parse_args(), False
    warnings.simplefilter("ignore")
    for folder in sorted(filter(Path.is_dir, arguments.folder.glob(arguments.parsers))):
        n_loaded, n_failed = fuzz(folder, arguments.count, arguments.seed)
        print(f"{folder.name}: {arguments.count - n_loaded - n_failed} refused, {n_loaded} loaded, {n_failed} failed")
        any_failed |= n_failed > 0
    faulthandler.cancel_dump_traceback_later()
    return any_failed


if __name__ == "__main__":
    sys.exit(main())
