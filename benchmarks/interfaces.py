"""Time each public function and command on a tiny input and on a large one, with default settings.

A job is a function of the size that prepares its input and returns the call to time. Name jobs to run only those.
"""

import copy
import functools
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

import spore
from spore.hand import datasets, rendering
from spore.hand.depth import label_depth
from spore.hand.images import read_image, write_image
from spore.hand.labels import Labels, read_labels, write_labels
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos
from spore.hand.video import write_video
from spore.methods.comparison import markdown_table

SEED = 2027  # no model or setting was chosen on these inputs
call = functools.partial


@functools.cache
def table(rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """45 skewed, partly tied features; two targets; five classes."""
    rng = np.random.default_rng(SEED)
    X = rng.gamma(2, size=(rows, 45))
    X[:, ::5] = X[:, ::5].round()
    y = 10 * np.column_stack([np.sin(X[:, 0] * X[:, 1] / 4), np.log(X[:, 2] + X[:, 3])]) + rng.normal(size=(rows, 2))
    return X, y, (y[:, 0] + X[:, 4]).astype(int) % 5


@functools.cache
def frame(rows: int) -> pd.DataFrame:
    """Ten of the table's features, a date, and four more as text of about 10 to 3,000 values, in a random order."""
    X, rng = table(rows)[0], np.random.default_rng(SEED)
    names = rng.permutation(10_000).astype(str).astype(object) + "th"
    texts = {f"text {j}": names[(X[:, j] * 7**j).astype(int) % len(names)] for j in range(4)}
    dates = np.datetime64("2020-01-01") + (X[:, 14] * 300).astype(int)
    return pd.DataFrame(X[:, 4:14]).add_prefix("number ").assign(date=dates, **texts)


@functools.cache
def documents(rows: int) -> tuple[sparse.csr_array, np.ndarray]:
    """Counts of 50 words each among 100,000 that follow Zipf's law, and two classes."""
    rng = np.random.default_rng(SEED)
    weights, words = rng.normal(size=100_000), rng.zipf(1.2, 50 * rows) % 100_000
    X = sparse.csr_array((np.ones(len(words)), (np.arange(rows).repeat(50), words)), (rows, len(weights)))
    return X, X.sign() @ weights > weights[1:9].sum() / 2


@functools.cache
def on_frame(rows: int = 20_000) -> Any:
    return spore.ForestRegressor(random_state=0).fit(frame(rows), table(rows)[1])


@functools.cache
def on_documents(rows: int = 5000) -> Any:
    return spore.ForestClassifier(random_state=0).fit(*documents(rows))


@functools.cache
def booster(rounds: int) -> Any:
    from xgboost import XGBRegressor

    return XGBRegressor(n_estimators=rounds).fit(table(5000)[0], table(5000)[1][:, 0])


def booster_file(rounds: int) -> str:
    booster(rounds).save_model(f"{rounds}.json")
    return f"{rounds}.json"


def fit(kind: Callable[..., Any], rows: int) -> Callable[[], Any]:
    X, y, labels = table(rows)
    return call(kind(random_state=0).fit, X, labels if kind is spore.ForestClassifier else y)


@functools.cache
def fitted(kind: Callable[..., Any], rows: int = 20_000) -> Any:
    return fit(kind, rows)()


def ask(kind: Callable[..., Any], method: str, *arguments: Any) -> Callable[[int], Callable[[], Any]]:
    return lambda rows: call(getattr(fitted(kind), method), table(rows)[0], *arguments)


def ask_posterior(method: str, *arguments: Any) -> Callable[[int], Callable[[], Any]]:
    return lambda rows: call(getattr(fitted(spore.DensityForest).predict_posterior(table(rows)[0]), method), *arguments)


def single_trees(forest: Any) -> list[Any]:
    return copy.copy(forest).estimators_  # a copy has no cache


def saved(rows: int) -> str:
    fitted(spore.ForestRegressor, rows).save(f"{rows}.spore")
    return f"{rows}.spore"


@functools.cache
def scenes(count: int) -> Scenes:
    return datasets.training_scenes(count, SEED, n_people=10)


@functools.cache
def photo(width: int) -> np.ndarray:
    return next(datasets.turning_clip(1, (width, width * 3 // 4), SEED))[0]


def photo_file(width: int) -> str:
    write_image(f"{width}.jpg", photo(width))
    return f"{width}.jpg"


def mask(width: int) -> np.ndarray:
    return rendering.render_masks(datasets.turning_scenes(1), (width, width * 3 // 4))[0]


@functools.cache
def mask_set(count: int) -> Path:
    return datasets.write_dataset(f"masks{count}", scenes(count))


@functools.cache
def clip() -> list[np.ndarray]:
    frames = [frame for frame, _ in datasets.turning_clip(20, (1280, 720), SEED)]
    return frames + frames[::-1]


def folder(name: str, images: Iterable[np.ndarray], count: int, suffix: str) -> str:
    Path(f"{name}{count}").mkdir(exist_ok=True)
    for number, image in enumerate(islice(cycle(images), count)):
        write_image(f"{name}{count}/{number}{suffix}", image)
    return f"{name}{count}"


def signs(count: int) -> str:
    """A folder for each of two signs, which are the two halves of a clip."""
    Path(f"signs{count}").mkdir(exist_ok=True)
    for name, frames in (("first", clip()[:10]), ("second", clip()[10:20])):
        folder(f"signs{count}/{name}", frames, count // 2, ".jpg")
    return f"signs{count}"


@functools.cache
def video(frames: int) -> str:
    with write_video(f"{frames}.mp4") as write:
        for frame in islice(cycle(clip()), frames):
            write(frame)
    return f"{frames}.mp4"


@functools.cache
def depths() -> np.ndarray:
    return rendering.render_depth(datasets.turning_scenes(20), (640, 480)).astype(np.uint16)


def labels(rows: int) -> Labels:
    images = read_labels(mask_set(100)).images
    return Labels(list(islice(cycle(images), rows)), table(rows)[1].clip(-90, 90), table(rows)[2].astype(str))


def labels_file(rows: int) -> str:
    write_labels(f"{rows}.csv", labels(rows))
    return f"{rows}.csv"


def command(*words: str | int | Path) -> Callable[[], None]:
    """`{}` in a word becomes a new name at each call."""

    def run() -> None:
        filled = [str(word).format(time.monotonic_ns()) for word in words]
        subprocess.run([sys.executable, "-m", "spore", *filled], check=True, capture_output=True)

    return run


def fit_hands(recipe: str, count: int) -> Callable[[], spore.HandEstimator]:
    known = read_labels(mask_set(count))
    return call(spore.HandEstimator(recipe).fit, known.images, known.angles, known.poses, known.subjects)


def shipped(method: str, images: Iterable[np.ndarray], **options: Any) -> Callable[[], list[Any]]:
    return lambda: list(getattr(spore.HandEstimator.pretrained(), method)(images, **options))


def count_frames(path: str) -> int:
    return sum(1 for _ in spore.track(path))


Regressor, Classifier = spore.ForestRegressor, spore.ForestClassifier
Density, Staged, Generalized = spore.DensityForest, spore.StagedForest, spore.GeneralizedForest
ROUNDS = "trees", 10, 1000
FIT, PREDICT, PIXELS = ("rows", 100, 50_000), ("rows", 1, 50_000), ("pixels wide", 200, 4000)
JOBS = {
    "ForestRegressor.fit": (*FIT, call(fit, Regressor)),
    "ForestClassifier.fit": (*FIT, call(fit, Classifier)),
    "DensityForest.fit": (*FIT, call(fit, Density)),
    "StagedForest.fit": (*FIT, call(fit, Staged)),
    "GeneralizedForest.fit": (*FIT, call(fit, Generalized)),
    "fit on a frame with text": (*FIT, lambda n: call(Regressor().fit, frame(n), table(n)[1])),
    "fit on sparse documents": ("rows", 100, 10_000, lambda n: call(Classifier().fit, *documents(n))),
    "SpecializedMaps.fit": ("rows", 100, 10_000, call(fit, spore.SpecializedMaps)),
    "ForestRegressor.predict": (*PREDICT, ask(Regressor, "predict")),
    "ForestRegressor.apply": (*PREDICT, ask(Regressor, "apply")),
    "ForestClassifier.predict": (*PREDICT, ask(Classifier, "predict")),
    "predict on a frame with text": (*PREDICT, lambda n: call(on_frame().predict, frame(n))),
    "predict on sparse documents": (*PREDICT, lambda n: call(on_documents().predict, documents(n)[0])),
    "ForestRegressor.shap_values": ("rows", 1, 100, ask(Regressor, "shap_values")),
    "ForestRegressor.decision_path": ("rows", 1, 10_000, ask(Regressor, "decision_path")),
    "ForestRegressor.forest_weights": ("rows", 1, 10_000, ask(Regressor, "forest_weights")),
    "permutation_importances": ("rows", 100, 20_000, lambda n: fitted(Regressor, n).permutation_importances),
    "estimators_": (*FIT, lambda n: call(single_trees, fitted(Regressor, n))),
    "GeneralizedForest.predict": (*PREDICT, ask(Generalized, "predict")),
    "GeneralizedForest.predict_interval": (*PREDICT, ask(Generalized, "predict_interval")),
    "DensityForest.predict_interval": (*PREDICT, ask(Density, "predict_interval")),
    "DensityForest.predict": (*PREDICT, ask(Density, "predict")),
    "DensityForest.predict_quantiles": (*PREDICT, ask(Density, "predict_quantiles", [0.1, 0.9])),
    "DensityForest.predict_density": (*PREDICT, ask(Density, "predict_density")),
    "StagedForest.predict": (*PREDICT, ask(Staged, "predict")),
    "Posterior.mean": (*PREDICT, ask_posterior("mean")),
    "Posterior.median": (*PREDICT, ask_posterior("median")),
    "Posterior.mode": (*PREDICT, ask_posterior("mode")),
    "Posterior.credible_region": (*PREDICT, ask_posterior("credible_region")),
    "Posterior.sample": (*PREDICT, ask_posterior("sample", 10)),
    "save": (*FIT, lambda n: call(fitted(Regressor, n).save, "saved.spore")),
    "load": (*FIT, lambda n: call(spore.load, saved(n))),
    "dump": (*FIT, lambda n: fitted(Regressor, n).dump),
    "to_onnx": ("rows", 100, 20_000, lambda n: fitted(Regressor, n).to_onnx),
    "from_sklearn": ("rows", 100, 20_000, lambda n: call(spore.from_sklearn, fitted(scikit_forest, n))),
    "convert of an XGBoost model": (*ROUNDS, lambda n: call(spore.convert, booster(n))),
    "convert of its JSON file": (*ROUNDS, lambda n: call(spore.convert, booster_file(n))),
    "predict of a converted model": (*PREDICT, lambda n: call(spore.convert(booster(100)).predict, table(n)[0])),
    "shap_values of a converted model": (
        *PREDICT,
        lambda n: call(spore.convert(booster(100)).shap_values, table(n)[0]),
    ),
    "read_image of a JPEG": (*PIXELS, lambda n: call(read_image, photo_file(n))),
    "estimate of a photo": (*PIXELS, lambda n: call(spore.estimate, photo(n), order="bgr")),
    "estimate with joints": (*PIXELS, lambda n: call(spore.estimate, photo(n), order="bgr", joints=True)),
    "estimate of a mask": (*PIXELS, lambda n: call(spore.estimate, mask(n) * np.uint8(255))),
    "skin_mask": (*PIXELS, lambda n: call(spore.hand.skin_mask, photo(n), "bgr")),
    "draw": (*PIXELS, lambda n: call(spore.draw, photo(n), spore.estimate(photo(n), order="bgr", joints=True))),
    "track of a 720p file": ("frames", 2, 600, lambda n: call(count_frames, video(n))),
    "HandEstimator.predict": ("masks", 1, 5000, lambda n: shipped("predict", rendering.render_masks(scenes(n)))),
    "HandEstimator.transform": ("masks", 1, 5000, lambda n: shipped("transform", rendering.render_masks(scenes(n)))),
    "HandEstimator.fit": ("masks", 100, 5000, call(fit_hands, "default")),
    "HandEstimator.fit, paper": ("masks", 100, 5000, call(fit_hands, "paper")),
    "training_scenes": ("scenes", 1, 100_000, lambda n: call(datasets.training_scenes, n)),
    "render_masks": ("scenes", 1, 5000, lambda n: call(rendering.render_masks, scenes(n))),
    "render_depth": ("scenes", 1, 2000, lambda n: call(rendering.render_depth, scenes(n))),
    "render_photos": ("scenes", 1, 500, lambda n: call(render_photos, scenes(n))),
    "label_depth": (*PIXELS, lambda n: call(label_depth, cv2.resize(depths()[0], (n, n * 3 // 4), None, 0, 0, 0), n)),
    "read_labels": ("rows", 3, 100_000, lambda n: call(read_labels, labels_file(n))),
    "write_labels": ("rows", 3, 100_000, lambda n: call(write_labels, "written.csv", labels(n))),
    "spore demo": ("frames", 90, None, lambda n: command("demo")),
    "spore info": (*FIT, lambda n: command("info", saved(n))),
    "spore bench": (*ROUNDS, lambda n: command("bench", booster_file(n))),
    "spore estimate, masks": ("masks", 1, 5000, lambda n: command("estimate", mask_set(n).parent)),
    "spore estimate, photos": ("photos", 1, 500, lambda n: command("estimate", folder("photos", clip(), n, ".jpg"))),
    "spore estimate, video": ("frames", 2, 600, lambda n: command("estimate", video(n))),
    "spore estimate, overlay": ("frames", 2, 600, lambda n: command("estimate", video(n), "--overlay", "out.mp4")),
    "spore train": ("masks", 100, 5000, lambda n: command("train", mask_set(n), "-o", "trained.spore")),
    "spore train, signs": ("photos", 20, 1000, lambda n: command("train", signs(n), "-o", "signs.spore")),
    "spore evaluate": ("masks", 1, 5000, lambda n: command("evaluate", mask_set(n))),
    "spore compare": ("masks", 100, 2000, lambda n: command("compare", mask_set(n), mask_set(100))),
    "spore label": ("frames", 1, 500, lambda n: command("label", folder("depth", depths(), n, ".png"), "-o", "{}")),
    "spore render": ("masks", 1, 5000, lambda n: command("render", "-n", n, "-o", "{}")),
    "spore render --photos": ("photos", 1, 1000, lambda n: command("render", "-n", n, "--photos", "-o", "{}")),
}


def scikit_forest(**parameters: Any) -> RandomForestRegressor:
    return RandomForestRegressor(max_features=5, n_jobs=-1, **parameters)


def processor_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def measure(job: Callable[[], object]) -> tuple[float, float]:
    """The median seconds of the calls that fit in about one, and the cores that they kept busy."""
    times, start, used = [], time.perf_counter(), processor_seconds()
    while (before := time.perf_counter()) < start + 1:
        job()
        times.append(time.perf_counter() - before)
    return float(np.median(times)), (processor_seconds() - used) / (time.perf_counter() - start)


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


if __name__ == "__main__":
    rows = [["job", "unit", "tiny", "time", "large", "time", "cores busy"]]
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, (unit, *sizes, prepare) in JOBS.items():
            if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
                continue
            cells = []
            for size in filter(None, sizes):
                seconds, cores = measure(prepare(size))
                cells += [f"{size:,}", duration(seconds)]
            rows.append([f"`{name}`", unit, *[*cells, "", ""][:4], f"{cores:.1f}"])
            print(*rows[-1], file=sys.stderr)
    print(markdown_table(rows))
