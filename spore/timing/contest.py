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
from spore.timing.engines import ENGINES, Entry, Predict
from spore.timing.racing import race

_CHECKED_ROWS = 1000
_TOLERANCE = 1e-4  # of the largest answer: room for a sum in float32


@dataclass(frozen=True)
class Runner:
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


def enter(source: Any, folder: Path) -> Entry:
    """One of spore's estimators, or anything that `convert` takes."""
    if isinstance(source, Estimator):
        return Entry(source, "spore", folder)
    if isinstance(source, str | os.PathLike):
        return Entry(source, Entry(source, "", folder).ours.model_.inputs.library.lower(), folder)
    packages = [base.__module__.partition(".")[0] for base in type(source).__mro__]
    known = ("xgboost", "lightgbm", "catboost", "sklearnex", "sklearn")
    return Entry(source, next((package for package in known if package in packages), ""), folder)


class Contest:
    """The engines that can run a model on rows like X.

    Attributes
    ----------
    runners : dict of name to Runner
        spore comes first.
    absent : dict of name to str
        Why each other engine for such models takes no part.
    """

    def __init__(self, entry: Entry, X: Any, threads: int, skip: Collection[str] = ()) -> None:
        self.runners: dict[str, Runner] = {}
        self.absent: dict[str, str] = {}
        sample, expected = X[:_CHECKED_ROWS], None
        for name, engine in ENGINES.items():
            start = time.perf_counter()
            try:
                if name in skip or (predict := engine(entry, threads)) is None:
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
            self.runners[name] = Runner(predict, seconds, _share_differing(answers, expected))

    def time(self, batches: Sequence[Any], **pace: Any) -> dict[str, np.ndarray]:
        """Each engine's seconds for each call. `pace` is passed to `race`."""
        return race({name: runner.predict for name, runner in self.runners.items()}, batches, **pace)


def single_rows(X: Any) -> list[Any]:
    return [X[i : i + 1] for i in range(min(len(X), 200))]


def _as_table(answers: Any, n_rows: int) -> np.ndarray:
    return np.reshape(np.hstack(answers) if isinstance(answers, list) else answers, (n_rows, -1))


def _share_differing(answers: np.ndarray, expected: np.ndarray) -> float:
    """An engine may leave out the first of two classes, or give only the most probable one."""
    if answers.shape[1] == 1 and expected.shape[1] > 2:
        expected = expected.argmax(1)[:, None]
    gaps = np.abs(answers - expected[:, -answers.shape[1] :]).max(1)
    return float(np.mean(~(gaps <= _TOLERANCE * np.abs(expected).max())))
