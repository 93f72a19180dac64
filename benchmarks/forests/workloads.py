"""The tables and forest shapes that the benchmark runs on."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np


@dataclass(frozen=True)
class Workload:
    """A training table, a test table, and the forest's settings under scikit-learn's names."""

    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def n_classes(self) -> int:
        return int(self.y.max()) + 1 if self.y.dtype.kind == "i" else 0

    def with_settings(self, **settings: Any) -> Self:
        return replace(self, settings=self.settings | settings)

    def with_targets(self, function: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Self:
        return replace(self, y=function(self.X, self.y), y_test=function(self.X_test, self.y_test))

    def error(self, predicted: np.ndarray) -> float:
        """The share of wrong labels, or the root mean squared error."""
        if self.n_classes:
            return np.mean(predicted != self.y_test)
        return np.sqrt(np.mean((predicted - self.y_test) ** 2))


def hand_features() -> tuple[np.ndarray, np.ndarray]:
    from spore import HandEstimator
    from spore.hand.datasets import paper_single_pose
    from spore.hand.rendering import iterate_masks

    scenes = paper_single_pose()
    scenes = scenes[np.random.default_rng(0).permutation(len(scenes))]
    return np.nan_to_num(HandEstimator("paper").transform(iterate_masks(scenes))), scenes.angles


def hands(cache: Callable[..., Any]) -> Workload:
    X, angles = cache(hand_features)()
    settings = {"n_estimators": 100, "max_depth": 10, "min_samples_leaf": 20, "max_features": 31}
    return Workload(X[:6590], angles[:6590], X[6590:], angles[6590:], settings)


def table() -> Workload:
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150_000, 32)).astype(np.float32)
    y = np.sin(X[:, :8]).sum(1) + (X[:, 8:12] * X[:, 12:16]).sum(1) / 2 + rng.normal(size=len(X))
    settings = {"n_estimators": 100, "max_depth": 10, "min_samples_leaf": 5, "max_features": 10}
    return Workload(X[:100_000], y[:100_000], X[100_000:], y[100_000:], settings)


def binned() -> Workload:
    plain = table()
    X, X_test = (np.clip(np.round(values * 32), -127, 127) / 32 for values in (plain.X, plain.X_test))
    return replace(plain, X=X, X_test=X_test)


def classes(count: int) -> Workload:
    """Classes of equal size, cut from the target of `table`."""
    plain = table().with_settings(max_features=5)
    edges = np.quantile(plain.y, np.arange(1, count) / count)
    return plain.with_targets(lambda X, y: np.digitize(y, edges))


def workloads(cache: Callable[..., Any]) -> dict[str, Callable[[], Workload]]:
    """Functions that make each workload, by name. `cache` decorates slow steps."""
    makers = {
        "hands": lambda: hands(cache).with_targets(lambda X, y: y[:, 0]),
        "table": table,
        "binned": binned,
        "deep": lambda: table().with_settings(max_depth=20),
        "2 classes": lambda: classes(2),
        "24 classes": lambda: classes(24),
        "2 outputs": lambda: hands(cache),
        "10 trees": lambda: table().with_settings(n_estimators=10),
        "1,000 trees": lambda: table().with_settings(n_estimators=1000, max_samples=0.1, min_samples_leaf=1),
    }
    return {name: functools.cache(maker) for name, maker in makers.items()}
