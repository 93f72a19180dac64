"""Every installed engine on one model, with their answers checked against spore's."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from spore.estimator import Estimator
from spore.timing.engines import ENGINES, Predict, TimedModel
from spore.timing.timer import time_interleaved

_CHECKED_ROWS = 1000
_TOLERANCE = 1e-4  # of the largest answer: room for a sum in float32


@dataclass(frozen=True)
class LoadedEngine:
    """An engine that has loaded the model.

    Attributes
    ----------
    predict : function
    load_seconds : float
        From the model as it came to the first answers, with any import, conversion and compiling.
    differing : float
        The share of rows on which its answer is not spore's.
    """

    predict: Predict
    load_seconds: float
    differing: float


def wrap_model(source: Any, folder: Path) -> TimedModel:
    """Return a `TimedModel` of one of spore's estimators, or of anything that `convert` takes."""
    if isinstance(source, Estimator):
        return TimedModel(source, "spore", folder)
    if isinstance(source, str | os.PathLike):
        return TimedModel(source, TimedModel(source, "", folder).ours.model_.inputs.library.lower(), folder)
    # The base classes count too, since a user's subclass lives in a package of their own.
    packages = [base.__module__.partition(".")[0] for base in type(source).__mro__]
    known = ("xgboost", "lightgbm", "catboost", "sklearnex", "sklearn")
    return TimedModel(source, next((package for package in known if package in packages), ""), folder)


class Benchmark:
    """The engines that can run a model on rows like X.

    Attributes
    ----------
    engines : dict of name to LoadedEngine
        spore comes first.
    absent : dict of name to str
        Why each other engine for such models takes no part.
    """

    def __init__(self, timed: TimedModel, X: Any, threads: int, skip: Collection[str] = ()) -> None:
        self.engines: dict[str, LoadedEngine] = {}
        self.absent: dict[str, str] = {}
        sample, expected = X[:_CHECKED_ROWS], None
        for name, engine in ENGINES.items():
            start = time.perf_counter()
            try:
                if name in skip or (predict := engine(timed, threads)) is None:
                    continue
                answers = predict(sample)
            except Exception as error:  # Peers refuse a model in every way there is.
                if name == "spore":
                    raise
                is_missing = isinstance(error, ModuleNotFoundError)
                self.absent[name] = "not installed" if is_missing else str(error).partition("\n")[0] or repr(error)
                continue
            seconds, answers = time.perf_counter() - start, _as_table(answers, len(sample))
            expected = answers if expected is None else expected
            self.engines[name] = LoadedEngine(predict, seconds, _share_differing(answers, expected))

    def time(self, batches: Sequence[Any], **options: Any) -> dict[str, np.ndarray]:
        """Return each engine's seconds for each call. `options` is passed to `time_interleaved`."""
        return time_interleaved({name: loaded.predict for name, loaded in self.engines.items()}, batches, **options)


def single_rows(X: Any) -> list[Any]:
    """Return up to 200 batches of one row each."""
    return [X[i : i + 1] for i in range(min(len(X), 200))]


def _as_table(answers: Any, n_rows: int) -> np.ndarray:
    return np.reshape(np.hstack(answers) if isinstance(answers, list) else answers, (n_rows, -1))


def _share_differing(answers: np.ndarray, expected: np.ndarray) -> float:
    """An engine may leave out the first of two classes, or give only the most probable one."""
    if answers.shape[1] == 1 and expected.shape[1] > 2:
        expected = expected.argmax(1)[:, None]
    gaps = np.abs(answers - expected[:, -answers.shape[1] :]).max(1)
    # `~(a <= b)` and not `a > b`, so that a NaN counts as differing.
    return float(np.mean(~(gaps <= _TOLERANCE * np.abs(expected).max())))
