"""Default forests beside their peers on real tables, as Markdown: `python benchmarks/tables`.

Each seed draws a split, and seeds both forests. Everything runs on one thread, and times are processor times.
The peers' times never come from the cache.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from typing import Any

import joblib
import numpy as np
from datasets import DOCUMENTS, LABELS, NUMBERS, WITH_TEXT, Task

import spore
from spore.methods.comparison import markdown_table

LEVELS = (np.arange(100) + 0.5) / 100
INTERVALS = (0.5, 0.9)

Figures = dict[str, float]


def crps(y: np.ndarray, quantiles: np.ndarray) -> float:
    """Twice the mean pinball loss over `LEVELS`."""
    above = y[:, None] - quantiles
    return 2 * np.mean(above * (LEVELS - (above < 0)))


def timed_fit(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    start = time.process_time()
    model.fit(X, y)
    return time.process_time() - start


def error(task: Task, predicted: np.ndarray, y: np.ndarray) -> float:
    return np.mean(predicted != y) if task.is_label else np.sqrt(np.mean((predicted - y) ** 2))


def default_forest(task: Task, seed: int, is_ours: bool) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    kinds = [(RandomForestRegressor, RandomForestClassifier), (spore.ForestRegressor, spore.ForestClassifier)]
    return kinds[is_ours][task.is_label](n_jobs=1, random_state=seed)


def score_points(task: Task, seed: int, is_ours: bool, as_frames: bool = False) -> Figures:
    model = default_forest(task, seed, is_ours)
    X, y, X_test, y_test = task.split(seed, as_frames)
    return {"seconds": timed_fit(model, X, y), "error": error(task, model.predict(X_test), y_test)}


def score_words(task: Task, seed: int, is_ours: bool) -> Figures:
    from sklearn.feature_extraction.text import TfidfVectorizer

    model, words = default_forest(task, seed, is_ours), TfidfVectorizer()
    train, y, test, y_test = task.split(seed, as_frames=True)
    X, X_test = words.fit_transform(train.squeeze().fillna("")), words.transform(test.squeeze().fillna(""))
    seconds, start = timed_fit(model, X, y), time.process_time()
    predicted = model.predict(X_test)
    figures = {"seconds": seconds, "predicting": time.process_time() - start, "error": error(task, predicted, y_test)}
    return figures | {"rows": X.shape[0], "words": X.shape[1]}


def score_ydf(task: Task, seed: int) -> Figures:
    """Its default has 300 trees, and ours 100."""
    import ydf

    X, y, X_test, y_test = task.split(seed, as_frames=True)
    X, X_test = (part.astype(dict.fromkeys(task.coded, str)) for part in (X, X_test))
    kind = ydf.Task.CLASSIFICATION if task.is_label else ydf.Task.REGRESSION
    learner = ydf.RandomForestLearner(label="target", task=kind, random_seed=seed, num_threads=1)
    start = time.process_time()
    model = learner.train(X.assign(target=y), verbose=0)
    seconds = time.process_time() - start
    predicted = model.predict_class(X_test).astype(int) if task.is_label else model.predict(X_test)
    return {"seconds": seconds, "error": error(task, predicted, y_test)}


def score_quantile_forest(task: Task, seed: int) -> Figures:
    from quantile_forest import RandomForestQuantileRegressor

    model = RandomForestQuantileRegressor(n_jobs=1, random_state=seed)
    X, y, X_test, y_test = task.split(seed)
    X, X_test = (np.nan_to_num(part, nan=-1e9) for part in (X, X_test))  # it refuses NaN, but can split this off
    return {"seconds": timed_fit(model, X, y), "error": crps(y_test, model.predict(X_test, LEVELS.tolist()))}


def score_distributions(task: Task, seed: int, kind: type) -> Figures:
    model = kind(n_jobs=1, random_state=seed)
    X, y, X_test, y_test = task.split(seed)
    figures = {"seconds": timed_fit(model, X, y), "error": crps(y_test, model.predict_quantiles(X_test, LEVELS))}
    figures["posterior"] = crps(y_test, model.predict_posterior(X_test).quantiles(LEVELS)[:, 0])
    figures["absolute"] = np.abs(model.predict(X_test) - y_test).mean()
    for level in INTERVALS:
        low, high = model.predict_interval(X_test, level).T
        figures[str(level)] = np.mean((low <= y_test) & (y_test <= high))
    return figures


def average(score: Callable[..., Figures], task: Task, seeds: range, *arguments: Any) -> Figures:
    runs = [score(task, seed, *arguments) for seed in seeds]
    return {name: np.mean([run[name] for run in runs]) for name in runs[0]}


def change(ours: float, theirs: float) -> str:
    return f"{ours / theirs - 1:+.1%}"


def points(seeds: range, cache: Callable[..., Any]) -> Iterator[list[str]]:
    """Root mean squared error, or the share of wrong labels"""
    yield ["table (target)", "scikit-learn", "spore", "change", "speed of fit"]
    ratios = []
    for task in NUMBERS + LABELS:
        theirs, ours = average(cache(score_points), task, seeds, False), average(score_points, task, seeds, True)
        errors = theirs["error"], ours["error"]
        ratios.append(errors[1] / errors[0])
        speed = score_points(task, 0, False)["seconds"] / score_points(task, 0, True)["seconds"]
        yield [str(task), *(f"{error:.4g}" for error in errors), change(ratios[-1], 1), f"{speed:.1f}x"]
    yield ["mean", "", "", change(np.mean(ratios), 1), ""]


def frames(seeds: range, cache: Callable[..., Any]) -> Iterator[list[str]]:
    """The same on data frames with columns of text, which scikit-learn gets as codes"""
    yield ["table (target)", "YDF", "scikit-learn", "spore", "against YDF", "against scikit-learn"]
    ratios = []
    for task in WITH_TEXT:
        peers = average(cache(score_ydf), task, seeds), average(cache(score_points), task, seeds, False)
        errors = [each["error"] for each in (*peers, average(score_points, task, seeds, True, True))]
        ratios.append(errors[2] / np.array(errors[:2]))
        yield [str(task), *(f"{each:.4g}" for each in errors), *(change(ratio, 1) for ratio in ratios[-1])]
    yield ["mean", "", "", "", *(change(ratio, 1) for ratio in np.mean(ratios, 0))]


def words(seeds: range, cache: Callable[..., Any]) -> Iterator[list[str]]:
    """The same on sparse TF-IDF matrices"""
    yield ["table (target)", "rows x words", "scikit-learn", "spore", "change", "speed of fit", "speed of predict"]
    for task in DOCUMENTS:
        theirs, ours = (average(score_words, task, seeds, is_ours) for is_ours in (False, True))
        errors, shape = (theirs["error"], ours["error"]), f"{ours['rows']:,.0f} x {ours['words']:,.0f}"
        speeds = [f"{theirs[name] / ours[name]:.1f}x" for name in ("seconds", "predicting")]
        yield [str(task), shape, *(f"{each:.4g}" for each in errors), change(*errors[::-1]), *speeds]


def distributions(seeds: range, cache: Callable[..., Any]) -> Iterator[list[str]]:
    """The CRPS of `DensityForest()`, and how often its intervals hold the target"""
    held = [f"{level:.0%} holds" for level in INTERVALS]
    yield ["table (target)", "quantile-forest", "`predict_quantiles`", "`Posterior`", *held, "speed of fit"]
    ratios = []
    for task in NUMBERS:
        theirs = average(cache(score_quantile_forest), task, seeds)
        ours = average(score_distributions, task, seeds, spore.DensityForest)
        ratios.append([ours[name] / theirs["error"] for name in ("error", "posterior")])
        changes, shares = [change(ratio, 1) for ratio in ratios[-1]], [f"{ours[str(each)]:.1%}" for each in INTERVALS]
        speed = score_quantile_forest(task, 0)["seconds"] / ours["seconds"]
        yield [str(task), f"{theirs['error']:.4g}", *changes, *shares, f"{speed:.1f}x"]
    yield ["mean", "", *(change(ratio, 1) for ratio in np.mean(ratios, 0)), "", "", ""]


def stages(seeds: range, cache: Callable[..., Any]) -> Iterator[list[str]]:
    """`StagedForest()` against its expert"""
    yield ["table (target)", "CRPS", "mean absolute error"]
    for task in NUMBERS:
        expert, staged = (average(score_distributions, task, seeds, kind) for kind in KINDS)
        yield [str(task), *(change(staged[name], expert[name]) for name in ("error", "absolute"))]


KINDS = spore.DensityForest, spore.StagedForest


def main() -> None:
    sections = {section.__name__: section for section in (points, frames, words, distributions, stages)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections), help="these sections")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--cache", help="a folder that keeps the peers' figures between runs")
    arguments = parser.parse_args()
    cache = joblib.Memory(arguments.cache, verbose=0).cache
    for name in arguments.only:
        rows = list(sections[name](range(arguments.seeds), cache))
        print(f"## {sections[name].__doc__}\n\n{markdown_table(rows)}\n", flush=True)


if __name__ == "__main__":
    main()
