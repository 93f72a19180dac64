"""The four example forests beside their peers, as Markdown: `python benchmarks/new_forests.py`.

Each figure is a mean over seeds, which draw the data and seed the forests. Everything runs on one thread, with as many
trees on both sides, and times are the processor's for `fit`.
"""

import argparse
import runpy
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import spore
from spore.methods.comparison import markdown_table

N_TREES = 200
LEVELS = np.array([0.1, 0.5, 0.9])

Rows = Iterator[tuple[str, str, list[float]]]  # the data, the model and its figures


def example(name: str) -> dict[str, Any]:
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}_forest.py"))


def ours(criterion: Any, seed: int, **settings: Any) -> spore.GeneralizedForest:
    settings = {"min_samples_leaf": 20, "n_jobs": 1, "random_state": seed} | settings
    return spore.GeneralizedForest(N_TREES, criterion=criterion, **settings)


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def causal(seed: int) -> Rows:
    """Causal forest | error of the effects | 95% intervals hold"""
    from econml.grf import CausalForest

    parts, rng, n_rows = example("causal"), np.random.default_rng(seed), 5000
    X, noise, chance = rng.random((n_rows + 1000, 10)), rng.normal(size=n_rows), rng.random(n_rows)
    steps = np.prod(1 + 1 / (1 + np.exp(-20 * (X[:, :2] - 1 / 3))), axis=1)
    (X, X_test), (effect, truth) = np.split(X, [n_rows]), np.split(steps, [n_rows])

    def score(predicted: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[float]:
        return [np.sqrt(np.mean((predicted - truth) ** 2)), np.mean((low < truth) & (truth < high))]

    in_trial, by_choice = 1.0 * (chance < 0.5), 1.0 * (chance < 0.25 + X[:, 2] / 2)
    confounded = 4 * X[:, 2] + effect * (by_choice - 0.5) + noise, by_choice
    designs = {
        "a trial": (effect * (in_trial - 0.5) + noise, in_trial),
        "confounded, as residuals": [parts["residuals"](X, each, n_jobs=1, random_state=seed) for each in confounded],
    }
    for data, (outcome, treatment) in designs.items():
        forest, seconds = timed(ours(parts["Effect"](), seed, min_samples_leaf=8).fit, X, outcome, extras=treatment)
        yield data, "spore", [*score(forest.predict(X_test), *forest.predict_interval(X_test, 0.95).T), seconds]
        peer, seconds = timed(CausalForest(N_TREES, n_jobs=1, random_state=seed).fit, X, treatment, outcome)
        found = (part.ravel() for part in peer.predict(X_test, interval=True, alpha=0.05))
        yield data, "econml", [*score(*found), seconds]


def survival(seed: int) -> Rows:
    """Survival forest | concordance"""
    from sksurv import datasets
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.metrics import concordance_index_censored
    from sksurv.preprocessing import OneHotEncoder

    hazard = example("survival")["Hazard"]
    for name in ("gbsg2", "whas500", "flchain"):
        frame, y = getattr(datasets, f"load_{name}")()
        X = OneHotEncoder().fit_transform(frame.drop(columns="chapter", errors="ignore")).to_numpy(float)
        rows = np.random.default_rng(seed).permutation(len(X))
        test, train = rows[: len(X) // 3], rows[len(X) // 3 :][:2000]
        is_event, times = (y[field] for field in y.dtype.names)

        def concordance(risk: np.ndarray, truth: Any = (is_event[test], times[test])) -> float:
            return concordance_index_censored(*truth, risk)[0]

        ends = np.unique(np.quantile(times[train][is_event[train]], np.arange(1, 17) / 16))
        forest = ours(hazard(ends), seed, min_samples_leaf=5, max_features="sqrt", honest=False)
        _, seconds = timed(forest.fit, X[train], times[train], extras=is_event[train])
        yield name, "spore", [concordance(forest.predict(X[test]).sum(1)), seconds]
        peer = RandomSurvivalForest(N_TREES, low_memory=True, random_state=seed)
        _, seconds = timed(peer.fit, X[train], y[train])
        yield name, "scikit-survival", [concordance(peer.predict(X[test])), seconds]


def quantile(seed: int) -> Rows:
    """Quantile forest | pinball loss at 10%, 50% and 90%"""
    from quantile_forest import RandomForestQuantileRegressor

    rng, data = np.random.default_rng(seed), "the spread doubles"
    X = rng.uniform(-1, 1, size=(6000, 10))
    (y, y_test), (X, X_test) = np.split((1 + (X[:, 0] > 0)) * rng.normal(size=6000), [2000]), np.split(X, [2000])

    def loss(quantiles: np.ndarray) -> float:
        above = y_test[:, None] - quantiles
        return np.mean(above * (LEVELS - (above < 0)))

    criterion = example("quantile")["Quantiles"](LEVELS, np.quantile(y, np.linspace(0.01, 0.99, 24)))
    forest, seconds = timed(ours(criterion, seed).fit, X, y)
    yield data, "spore", [loss(forest.predict(X_test)), seconds]
    for leaf in (1, 20):
        peer = RandomForestQuantileRegressor(N_TREES, min_samples_leaf=leaf, max_samples_leaf=None, random_state=seed)
        _, seconds = timed(peer.fit, X, y)
        yield data, f"quantile-forest, leaves of {leaf}", [loss(peer.predict(X_test, LEVELS.tolist())), seconds]


def distributional(seed: int) -> Rows:
    """Distributional forest | energy score"""
    parts, rng = example("distributional"), np.random.default_rng(seed)
    (X, y, _), (X_test, y_test, _) = parts["draw"](2000, rng), parts["draw"](2000, rng)
    to_truth, between = (np.linalg.norm(points[:, None] - y, axis=2) for points in (y_test, y))
    density = spore.DensityForest(N_TREES, n_jobs=1, random_state=seed)
    for name, forest in {"MMD": ours(parts["MMD"](), seed), "`DensityForest`": density}.items():
        _, seconds = timed(forest.fit, X, y)
        weights = forest.forest_weights(X_test).toarray()
        yield "the correlation changes", name, [np.mean((weights * (to_truth - weights @ between / 2)).sum(1)), seconds]


def main() -> None:
    sections = {section.__name__: section for section in (causal, survival, quantile, distributional)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections), help="these sections")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.only:
        title, *columns = sections[name].__doc__.split(" | ")
        table = [["data", "model", *columns, "seconds"]]
        for runs in zip(*(list(sections[name](seed)) for seed in range(arguments.seeds)), strict=True):
            *figures, seconds = np.mean([figures for _, _, figures in runs], axis=0)
            table.append([*runs[0][:2], *(f"{figure:.4f}" for figure in figures), f"{seconds:.2f}"])
        print(f"### {title}\n\n{markdown_table(table)}\n", flush=True)


if __name__ == "__main__":
    main()
