"""The benchmark's sections. Each yields one race for each row of its table."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from engines import PREDICTORS, TRAINERS, Predictor, answer_of, train_sklearn, train_spore
from racing import Race, installed, race
from workloads import Workload

import spore

sys.path.append(str(Path(__file__).parents[2] / "examples"))

STANDARD = ["hands", "table", "binned", "deep", "2 classes", "24 classes", "2 outputs"]


@dataclass
class Bench:
    """What the sections share."""

    workloads: dict[str, Callable[[], Workload]]
    cache: Callable[..., Any]
    threads: list[int]
    skip: list[str]
    missing: dict[str, str | None] = field(default_factory=dict)

    def forest(self, name: str) -> Any:
        """The scikit-learn forest that every engine predicts with."""
        return self.cache(train_sklearn)(self.workloads[name](), -1)

    def make(self, engines: Mapping[str, Callable[..., Any]], *arguments: Any) -> dict[str, Any]:
        makers = {name: partial(make, *arguments) for name, make in engines.items() if name not in self.skip}
        return installed(makers, self.missing)

    def predict(self, name: str, threads: int, batches: Mapping[str, Sequence[np.ndarray]]) -> Iterator[Race]:
        """Races on one forest. `batches` maps a row's name to the batches that its calls go through in turn."""
        forest, work = self.forest(name), self.workloads[name]()
        predictors = self.make(PREDICTORS, forest, work, threads)
        for title, parts in batches.items():
            sample = np.vstack(parts)[:5000]
            expected = answer_of(forest, work)(sample)
            notes = [disagreement(engine, predict, sample, expected) for engine, predict in predictors.items()]
            seconds, _ = race({engine: partial(call_each, predict, parts) for engine, predict in predictors.items()})
            n_rows = sum(map(len, parts))
            note = "; ".join(filter(None, notes))
            yield Race(title, threads, {engine: time / n_rows for engine, time in seconds.items()}, note)


def disagreement(engine: str, predict: Predictor, X: np.ndarray, expected: np.ndarray) -> str:
    """A note on how an engine's answers differ from scikit-learn's. Ours may not."""
    if hasattr(predict, "has_own_trees"):
        return f"{engine} on its own trees"
    answer = predict(X).reshape(len(X), -1)
    errors = np.abs(answer - expected.reshape(len(X), -1)[:, -answer.shape[1] :]).max(1)  # oneDAL omits class 0 of 2
    if engine == "spore" and errors.max() > 1e-9:
        raise AssertionError(f"spore differs from scikit-learn by {errors.max()}")
    return f"{engine} differs on {np.mean(errors > 1e-3):.0%} of rows" if errors.max() > 1e-3 else ""


def call_each(predict: Callable[[Any], object], parts: Iterable[Any]) -> None:
    for part in parts:
        predict(part)


def batches(bench: Bench) -> Iterator[Race]:
    """Batch prediction, in microseconds a row"""
    for threads in bench.threads:
        for name in STANDARD:
            yield from bench.predict(name, threads, {name: [bench.workloads[name]().X_test]})


def single_rows(bench: Bench) -> Iterator[Race]:
    """One row a call from Python, in microseconds"""
    for name in STANDARD:
        yield from bench.predict(name, 1, {name: list(bench.workloads[name]().X_test[:200, None])})


def shapes(bench: Bench) -> Iterator[Race]:
    """Other batch sizes, forest sizes and types, on `table`, in microseconds a row"""
    X = bench.workloads["table"]().X_test
    sizes = {f"batches of {size}": np.split(X[: 50 * size], 50) for size in (16, 256)}
    sizes |= {"1,000,000 rows": [np.tile(X, (20, 1))], "float64": [X.astype(np.float64)]}
    for threads in bench.threads:
        yield from bench.predict("table", threads, sizes)
        for name in ("10 trees", "1,000 trees"):
            yield from bench.predict(name, threads, {name: [X[:20_000]]})


def training(bench: Bench) -> Iterator[Race]:
    """Training, binning included, in seconds"""
    small = bench.workloads["binned"]().with_settings(n_estimators=1)
    trainers = {name: TRAINERS[name] for name in bench.make(TRAINERS, small, 1)}  # also warms them up
    for threads in bench.threads:
        for name in ("hands", "table", "deep", "2 classes", "24 classes"):
            work = bench.workloads[name]()
            # The boosting libraries grow a tree for each class, which is other work.
            entered = [engine for engine in trainers if work.n_classes <= 2 or engine not in ("LightGBM", "XGBoost")]
            seconds, models = race({engine: partial(trainers[engine], work, threads) for engine in entered}, rounds=3)
            errors = {
                engine: work.error(models[engine].predict(work.X_test))
                for engine in ("spore", "scikit-learn")
                if engine in models
            }
            note = f"error {errors['spore'] / errors['scikit-learn'] - 1:+.1%}" if len(errors) == 2 else ""
            yield Race(name, threads, seconds, note)


def quantiles(bench: Bench) -> Iterator[Race]:
    """Three conditional quantiles of `table`, from every training target in the leaves, in microseconds a row"""
    work, levels = bench.workloads["table"](), [0.05, 0.5, 0.95]
    X = work.X_test[:2000]

    def ours(settings: dict[str, Any]) -> Callable[[], np.ndarray]:
        forest = spore.DensityForest(**settings, criterion="variance", n_jobs=1, random_state=0).fit(work.X, work.y)
        return partial(forest.predict_quantiles, X, levels)

    def peer(settings: dict[str, Any], kept: int | None) -> Callable[[], np.ndarray]:
        return partial(bench.cache(fit_quantile_forest)(work, settings, kept).predict, X, levels)

    for name, depth in (("depth 10", 10), ("depth 20", 20)):
        engines = {
            "spore": ours,
            "quantile-forest": partial(peer, kept=None),
            "sampled": partial(peer, kept=1),
        }
        seconds, found = race(bench.make(engines, work.settings | {"max_depth": depth}))
        per_row = {engine: time / len(X) for engine, time in seconds.items()}
        note = ""
        if len(found) == 3:
            sampled, apart = per_row.pop("sampled"), np.abs(found["spore"] - found["quantile-forest"]).mean()
            note = (
                f"answers {apart / work.y.std():.2f} sd apart; with one target a leaf, its default: {sampled * 1e6:.1f}"
            )
        yield Race(name, 1, per_row, note)


def fit_quantile_forest(work: Workload, settings: dict[str, Any], kept: int | None) -> Any:
    from quantile_forest import RandomForestQuantileRegressor

    forest = RandomForestQuantileRegressor(**settings, max_samples_leaf=kept, n_jobs=-1, random_state=0)
    return forest.fit(work.X, work.y).set_params(n_jobs=1)


def staged(bench: Bench) -> Iterator[Race]:
    """One row to its mode through the paper's five stages, beside one scikit-learn forest's row, in microseconds"""
    work = bench.workloads["2 outputs"]()
    model = spore.StagedForest.paper(random_state=0).fit(work.X, work.y)
    rows, forest = list(work.X_test[:100, None]), bench.forest("hands").set_params(n_jobs=1)
    seconds, _ = race(
        {"spore": partial(call_each, model.predict, rows), "scikit-learn": partial(call_each, forest.predict, rows)}
    )
    yield Race(f"{len(model.experts_)} stages", 1, {engine: time / len(rows) for engine, time in seconds.items()})


def one_mask(bench: Bench) -> Iterator[Race]:
    """One mask to its angles by the default recipe, beside one scikit-learn forest's row, in microseconds"""
    from spore.hand.datasets import paper_single_pose
    from spore.hand.images import read_image
    from spore.hand.labels import read_labels
    from spore.hand.rendering import render_masks

    scenes = paper_single_pose()[::5]
    sets = {"rendered, 320 pixels a side": (render_masks(scenes, (320, 320)), scenes.angles)}
    if "SPORE_DATA" in os.environ:
        labels = read_labels(Path(os.environ["SPORE_DATA"]) / "fingerspelling" / "train.csv")
        sets["fingerspelling"] = [read_image(path) for path in labels.images[::2]], labels.angles[::2]
    rows, forest = list(bench.workloads["hands"]().X_test[:100, None]), bench.forest("hands").set_params(n_jobs=1)
    for name, (masks, angles) in sets.items():
        model = spore.HandEstimator().fit(masks, angles)
        singles = [[mask] for mask in masks[::15][:100]]
        calls = {"spore": partial(call_each, model.predict, singles)}
        seconds, _ = race(calls | {"scikit-learn": partial(call_each, forest.predict, rows)})
        note = "cuts at the wrist" if model.recipe_.cuts_ else "reads the whole region"
        yield Race(name, 1, {engine: time / 100 for engine, time in seconds.items()}, note)


def criteria(bench: Bench) -> Iterator[Race]:
    """Training `table` with a user's criterion from `examples/`, in seconds"""
    from numpy_criterion import Poisson

    def numba_variance() -> Callable[[], Any]:
        from numba_criterion import NumbaVariance

        return partial(train_spore, work, 1, criterion=NumbaVariance())

    work = bench.workloads["table"]()
    calls = bench.make({"the user's": numba_variance, "built in": lambda: partial(train_spore, work, 1)})
    yield Race("variance in numba", 1, race(calls, rounds=3)[0])
    counts = work.with_targets(lambda X, y: np.random.default_rng(0).poisson(np.exp(y / 4)).astype(float))
    calls = {"the user's": partial(train_spore, counts, 1, criterion=Poisson())}
    yield Race(
        "Poisson in NumPy",
        1,
        race(calls | {"scikit-learn": partial(train_sklearn, counts, 1, criterion="poisson")}, rounds=3)[0],
    )


START_UP = """
import sys, time
clock = [time.perf_counter()]
import spore; clock.append(time.perf_counter())
import numpy; spore.ForestRegressor; clock.append(time.perf_counter())
model = spore.load(sys.argv[1]); clock.append(time.perf_counter())
X = numpy.zeros((256, model.n_features_in_), numpy.float32)
model.predict(X[:1]); clock.append(time.perf_counter())
model.predict(X); clock.append(time.perf_counter())
print(*numpy.diff(clock))
"""


def start_up(bench: Bench) -> Iterator[list[str]]:
    """Rows of milliseconds: the first steps of a new process."""
    yield ["forest", "file (MB)", "`import spore`", "NumPy and the engine", "load", "first row", "first batch"]
    for name in ("hands", "table", "deep", "1,000 trees"):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "forest.spore"
            spore.from_sklearn(bench.forest(name)).save(path)
            runs = [subprocess.check_output([sys.executable, "-P", "-c", START_UP, path]).split() for _ in range(3)]
            times = 1e3 * np.median(np.array(runs, float), axis=0)
            yield [name, f"{path.stat().st_size / 1e6:.1f}", *(f"{time:.0f}" for time in times)]


UNITS = {
    batches: 1e-6,
    single_rows: 1e-6,
    shapes: 1e-6,
    training: 1,
    quantiles: 1e-6,
    staged: 1e-6,
    one_mask: 1e-6,
    criteria: 1,
}
