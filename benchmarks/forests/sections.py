"""The benchmark's sections. Each yields one race for each row of its table."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from results import Race
from trainers import TRAINERS, train_sklearn, train_spore
from workloads import Workload, Workloads

import spore
from spore.timing.benchmark import Benchmark, single_rows, wrap_model
from spore.timing.timer import time_interleaved

sys.path.append(str(Path(__file__).parents[2] / "examples"))

N_ROWS = 20_000  # in a batch, where the test table has as many


@dataclass
class Bench:
    """What the sections share."""

    workloads: Workloads
    threads: list[int]
    skip: list[str]
    rounds: int
    absent: dict[str, set[str]] = field(default_factory=dict)  # for each engine and reason, the works

    def predict(self, name: str, threads: int, batches: Mapping[str, Sequence[np.ndarray]]) -> Iterator[Race]:
        """Races on one model. `batches` maps a row's name to the batches that its calls go through in turn."""
        (folder := self.workloads.folder / name).mkdir(exist_ok=True)
        benchmark = Benchmark(wrap_model(self.workloads.model(name), folder), self.rows(name), threads, self.skip)
        for engine, reason in benchmark.absent.items():
            self.absent.setdefault(f"{engine}: {reason}", set()).add(name)
        shares = {engine: loaded.differing for engine, loaded in benchmark.engines.items() if loaded.differing}
        note = "; ".join(f"{engine} differs on {share:.1%} of rows" for engine, share in shares.items())
        for title, parts in batches.items() if self.rounds else ():
            times = benchmark.time(parts, rounds=self.rounds, max_seconds=0.3)
            yield Race(
                title, threads, {engine: np.median(each) / len(parts[0]) for engine, each in times.items()}, note
            )

    def rows(self, name: str) -> np.ndarray:
        return self.workloads.kept(f"{name} rows", lambda: self.workloads[name].X_test[:N_ROWS])

    def call(self, calls: Mapping[str, Callable[[], Any]]) -> tuple[dict[str, float], dict[str, Any]]:
        """The median seconds of each of some long calls, and its result."""
        results: dict[str, Any] = {}
        kept = {
            name: lambda _, name=name: results.update({name: calls[name]()}) for name in calls if name not in self.skip
        }
        return {name: np.median(each) for name, each in time_interleaved(kept, [None], self.rounds).items()}, results

    def models(self, names: Sequence[str]) -> Iterator[Race]:
        for threads in self.threads:
            for name in names:
                alone = {f"{name}{ALONE}": single_rows(self.rows(name))} if threads == 1 else {}
                yield from self.predict(name, threads, {name: [self.rows(name)]} | alone)


ALONE = ", one row"  # ends the name of such a race


def forests(bench: Bench) -> Iterator[Race]:
    """Forests, in microseconds a row"""
    return bench.models(Workloads.FORESTS)


def boosters(bench: Bench) -> Iterator[Race]:
    """Boosted models, in microseconds a row"""
    return bench.models(Workloads.BOOSTERS)


def shapes(bench: Bench) -> Iterator[Race]:
    """Other batch sizes, forest sizes and types, on `table`, in microseconds a row"""
    X = bench.rows("table")
    sizes = {f"batches of {size:,}": np.split(X[: 20 * size], 20) for size in (16, 64, 256, 1000)}
    sizes["float64"] = [X.astype(np.float64)]
    for threads in bench.threads:
        yield from bench.predict("table", threads, sizes)
        for name in ("10 trees", "1,000 trees"):
            yield from bench.predict(name, threads, {name: [X[:5000]]})


def training(bench: Bench) -> Iterator[Race]:
    """Training, binning included, in seconds"""
    small = bench.workloads["binned"].with_settings(n_estimators=1)
    bench.call({engine: partial(train, small, 1) for engine, train in TRAINERS.items()})  # to warm them up
    for threads in bench.threads:
        for name in ("hands", "table", "deep", "2 classes", "24 classes"):
            work = bench.workloads[name]
            # The boosting libraries grow a tree for each class, which is other work.
            entered = [engine for engine in TRAINERS if work.n_classes <= 2 or engine not in ("LightGBM", "XGBoost")]
            seconds, models = bench.call({engine: partial(TRAINERS[engine], work, threads) for engine in entered})
            errors = [
                work.error(model.predict(work.X_test)) for model in (models["spore"], bench.workloads.model(name))
            ]
            yield Race(name, threads, seconds, f"error {errors[0] / errors[1] - 1:+.1%}")


def explanations(bench: Bench) -> Iterator[Race]:
    """SHAP values, in milliseconds a row"""
    import daal4py
    import shap
    import xgboost

    daal4py.daalinit(1)
    for name, n_rows in (("diamonds, scikit-learn", 8), ("table", 32), ("XGBoost", 256), ("LightGBM", 256)):
        model, X = bench.workloads.model(name), bench.rows(name)[:n_rows]
        engines = {"spore": spore.convert(model).set_params(n_jobs=1).shap_values}
        if name == "XGBoost":
            booster = model.set_params(n_jobs=1).get_booster()
            engines[name] = lambda X, booster=booster: booster.predict(xgboost.DMatrix(X), pred_contribs=True)
        elif name == "LightGBM":
            booster = model.booster_
            engines[name] = partial(booster.predict, pred_contrib=True, num_threads=1)
        else:
            engines["shap"] = partial(shap.TreeExplainer(model).shap_values, check_additivity=False)
        if name in engines:
            engines["oneDAL"] = partial(daal4py.mb.convert_model(booster).predict, pred_contribs=True)
        engines["spore"](X[:1])
        seconds, found = bench.call({engine: partial(explain, X) for engine, explain in engines.items()})
        ours, theirs, *_ = found.values()
        gap = np.abs(ours - theirs[:, : X.shape[1]]).max() / np.abs(ours).max()
        note = f"{n_rows} rows; {gap:.0e} of the largest value apart"
        yield Race(name, 1, {engine: time / n_rows for engine, time in seconds.items()}, note)


def quantiles(bench: Bench) -> Iterator[Race]:
    """Three conditional quantiles of `table`, in microseconds a row"""
    work, levels = bench.workloads["table"], [0.05, 0.5, 0.95]
    X = work.X_test[:2000]
    for depth in (10, 20):
        settings, kept = work.settings | {"max_depth": depth}, bench.workloads.kept
        models = {
            "spore": spore.DensityForest(**settings, criterion="variance", n_jobs=1, random_state=0).fit(
                work.X, work.y
            ),
            "quantile-forest": kept(f"quantiles {depth}", partial(fit_quantile_forest, work, settings, None)),
            "sampled": kept(f"sampled quantiles {depth}", partial(fit_quantile_forest, work, settings, 1)),
        }
        calls = {name: getattr(model, "predict_quantiles", model.predict) for name, model in models.items()}
        seconds, found = bench.call({name: partial(call, X, levels) for name, call in calls.items()})
        per_row = {engine: time / len(X) for engine, time in seconds.items()}
        sampled, apart = per_row.pop("sampled"), np.abs(found["spore"] - found["quantile-forest"]).mean()
        note = f"answers {apart / work.y.std():.2f} sd apart; with one target a leaf, its default: {sampled * 1e6:.1f}"
        yield Race(f"depth {depth}", 1, per_row, note)


def fit_quantile_forest(work: Workload, settings: dict[str, Any], kept: int | None) -> Any:
    from quantile_forest import RandomForestQuantileRegressor

    forest = RandomForestQuantileRegressor(**settings, max_samples_leaf=kept, n_jobs=-1, random_state=0)
    return forest.fit(work.X, work.y).set_params(n_jobs=1)


def staged(bench: Bench) -> Iterator[Race]:
    """One row to its mode through the paper's five stages, beside one scikit-learn forest's row, in microseconds"""
    work = bench.workloads["2 outputs"]
    model = spore.StagedForest.paper(random_state=0).fit(work.X, work.y)
    times = time_interleaved(
        {"spore": model.predict, "scikit-learn": bench.workloads.model("hands").predict}, single_rows(work.X_test)
    )
    yield Race(f"{len(model.experts_)} stages", 1, {engine: np.median(each) for engine, each in times.items()})


def criteria(bench: Bench) -> Iterator[Race]:
    """Training `table` with a user's criterion from `examples/`, in seconds"""
    from numba_criterion import NumbaVariance
    from numpy_criterion import Poisson

    work = bench.workloads["table"]
    train_spore(work.with_settings(n_estimators=1), 1, criterion=NumbaVariance())  # to compile it
    calls = {"the user's": partial(train_spore, work, 1, criterion=NumbaVariance())}
    yield Race("variance in numba", 1, bench.call(calls | {"built in": partial(train_spore, work, 1)})[0])
    counts = work.with_targets(lambda y: np.random.default_rng(0).poisson(np.exp(y / 4)).astype(float))
    calls = {"the user's": partial(train_spore, counts, 1, criterion=Poisson())}
    calls["built in"] = partial(train_spore, counts, 1, criterion="poisson")
    calls["scikit-learn"] = partial(train_sklearn, counts, 1, criterion="poisson")
    yield Race("Poisson in NumPy", 1, bench.call(calls)[0])


START_UP = """
import sys, time
def peak():
    with open("/proc/self/status") as status:
        return next(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))
clock = [time.perf_counter()]
import joblib, numpy, spore; spore.ForestRegressor; clock.append(time.perf_counter())
before = peak()
model = spore.load(sys.argv[1]).set_params(n_jobs=1); clock.append(time.perf_counter())
X = numpy.random.default_rng(0).normal(size=(256, model.n_features_in_))
model.predict(X[:1]); clock.append(time.perf_counter())
model.predict(X); clock.append(time.perf_counter())
arrays = [*vars(model.trees_).values(), model.values_]
print(*numpy.diff(clock) * 1e3, sum(getattr(each, "nbytes", 0) for each in arrays) / 1e6, (peak() - before) / 1e6)
"""


def start_up(bench: Bench) -> Iterator[list[str]]:
    """Rows of a table: the first steps of a new process, on Linux."""
    yield ["forest", "file MB", "imports", "load", "first row", "first batch", "its arrays, MB", "peak growth, MB"]
    for name in ("table", "deep", "large"):
        if not (path := bench.workloads.folder / f"{name}.spore").exists():
            spore_model(bench.workloads, name).save(path)
        runs = [subprocess.check_output([sys.executable, "-P", "-c", START_UP, path]).split() for _ in range(3)]
        figures = [path.stat().st_size / 1e6, *np.median(np.array(runs, float), axis=0)]
        yield [name, *(f"{figure:,.0f}" for figure in figures)]


def spore_model(workloads: Workloads, name: str) -> Any:
    if name != "large":
        return spore.convert(workloads.model(name))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300_000, 8))
    return spore.ForestRegressor(random_state=0).fit(X, X[:, 0] + rng.normal(size=len(X)))


UNITS = {
    forests: 1e-6,
    boosters: 1e-6,
    shapes: 1e-6,
    training: 1,
    explanations: 1e-3,
    quantiles: 1e-6,
    staged: 1e-6,
    criteria: 1,
}
