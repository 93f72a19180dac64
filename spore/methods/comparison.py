"""Train several estimators on the same splits, and tabulate their errors with paired tests."""

import copy
import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from spore import metrics
from spore.estimator import Estimator
from spore.methods.splitting import holdout


@dataclass(frozen=True, eq=False)
class Score:
    """One method's results over all seeds. Those that it does not predict are None.

    Attributes
    ----------
    mae, p_values : (d,) arrays
        Each target's mean absolute error, and a paired t-test against the first method (None for that one).
    cmae, cmae_deviation : float
        The combined error, and its standard deviation between seeds.
    accuracy : float
        The share of labels that are right.
    prediction, labels : arrays
        What it predicted for `Comparison.rows`.
    """

    mae: np.ndarray | None = None
    p_values: np.ndarray | None = None
    cmae: float | None = None
    cmae_deviation: float | None = None
    accuracy: float | None = None
    prediction: np.ndarray | None = None
    labels: np.ndarray | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Scores by method name, which print as a Markdown table.

    Attributes
    ----------
    scores : dict of str to Score
    rows : (m,) array
        The test rows of every seed, one seed after another.
    constant : Score
        The best constant guess on those rows.
    target_names : tuple of str
    """

    scores: dict[str, Score]
    rows: np.ndarray
    constant: Score
    target_names: tuple[str, ...]

    def __getitem__(self, name: str) -> Score:
        return self.scores[name]

    def __repr__(self) -> str:
        names, scores = [*self.scores, "best constant"], [*self.scores.values(), self.constant]
        columns = [["method", *map(str, names)]]
        for target, name in enumerate(self.target_names):
            columns.append([name, *("" if s.mae is None else f"{s.mae[target]:.2f}" for s in scores)])
            columns.append(["p", *("" if s.p_values is None else _p_value(s.p_values[target]) for s in scores)])
        columns.append(["CMAE", *("" if s.cmae is None else f"{s.cmae:.2f}" for s in scores)])
        columns.append(["sd", *(f"{s.cmae_deviation:.2f}" if s.cmae_deviation else "" for s in scores)])
        columns.append(["accuracy", *("" if s.accuracy is None else f"{s.accuracy:.1%}" for s in scores)])
        return markdown_table(zip(*(column for column in columns if any(column[1:])), strict=True))


def markdown_table(rows: Iterable[Sequence[str]]) -> str:
    """Lay out a header and rows of cells so that they line up in a terminal too: names left, the rest right."""
    header, *body = rows
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    lines = ([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])] for name, *cells in (header, rule, *body))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def compare(
    estimators: Mapping[str, Any],
    X: Any,
    y: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    seeds: int | Iterable[int] = 1,
    test: float | ArrayLike = 0.3,
    target_names: Sequence[str] | None = None,
    verbose: int = 0,
) -> Comparison:
    """Fit a copy of each estimator on the same training rows, and score it on the rest.

    Parameters
    ----------
    estimators : dict of name to estimator
        Anything with `fit` and `predict`. Each is tested against the first.
    X : (n, features) array or data frame
    y : (n,) or (n, d) array
    labels : (n,) array, optional
        Classes. They go to each `fit` that takes `labels`, and stand in for `y` for a classifier.
    groups : (n,) array, optional
        Such as people. Whole groups are held out, and the tests pair groups, whose rows are not independent.
    seeds : int or iterable of int
        The seeds, or how many. Each draws the split, and sets every `random_state`.
    test : float or (n,) bool array
        The share of rows or groups to hold out, or the test rows themselves.
    target_names : sequence of str, optional
        Headings for the targets' columns.
    verbose : int
        Whether to show a progress bar on a terminal.

    Returns
    -------
    comparison : Comparison
        Each estimator's `Score` by name. It prints as a Markdown table.

    Examples
    --------
    >>> import numpy as np, spore
    >>> X = np.random.default_rng(0).normal(size=(300, 3))
    >>> forests = {"deep": spore.ForestRegressor(10), "stumps": spore.ForestRegressor(10, max_depth=1)}
    >>> table = spore.compare(forests, X, X[:, 0] + X[:, 1])
    >>> table["deep"].cmae < table["stumps"].cmae < table.constant.cmae
    True
    """
    X, y = X if hasattr(X, "iloc") else np.asarray(X), np.asarray(y, float)
    labels = None if labels is None else np.asarray(labels)
    seeds = list(range(seeds) if isinstance(seeds, int) else seeds)
    if not estimators or not seeds:
        raise ValueError("compare needs at least one estimator and one seed")
    for name, values in (("y", y), ("labels", labels), ("groups", groups)):
        if values is not None and np.shape(values)[:1] != X.shape[:1]:
            raise ValueError(f"X has {len(X)} rows, but {name} has shape {np.shape(values)}")

    splits = [_test_rows(test, len(X), seed, groups) for seed in seeds]
    rows = np.concatenate([np.flatnonzero(split) for split in splits])
    seed_of_row = np.repeat(np.arange(len(seeds)), np.sum(splits, axis=1))
    # A row that several seeds test is still one observation.
    unit_of_row = rows if groups is None else np.asarray(groups)[rows]

    scores: dict[str, Score] = {}
    reference: np.ndarray | None = None
    for name, estimator in tqdm(estimators.items(), "methods", leave=False, disable=None if verbose else True):
        runs = [_run(estimator, seed, X, y, labels, split) for seed, split in zip(seeds, splits, strict=True)]
        prediction, predicted = (None if part[0] is None else np.concatenate(part) for part in zip(*runs, strict=True))
        accuracy = None if labels is None or predicted is None else float(np.mean(predicted == labels[rows]))
        if prediction is None:
            scores[name] = Score(accuracy=accuracy, labels=predicted)
            continue
        errors = metrics.absolute_errors(y[rows], prediction)
        paired = _means_by(unit_of_row, errors)
        p_values = None if reference is None else metrics.paired_t_test(paired, reference)
        reference = paired if reference is None else reference
        deviation = float(_means_by(seed_of_row, errors).mean(1).std())
        scores[name] = Score(errors.mean(0), p_values, float(errors.mean()), deviation, accuracy, prediction, predicted)

    names = target_names or [f"MAE {target}" for target in range(y[0].size)]
    return Comparison(scores, rows, _constant(y[rows], None if labels is None else labels[rows]), tuple(names))


def _test_rows(test: Any, n_rows: int, seed: int, groups: ArrayLike | None) -> np.ndarray:
    if np.ndim(test) == 0:
        return holdout(n_rows, test, np.random.default_rng(seed), groups)
    mask = np.asarray(test)
    if mask.dtype != bool or mask.shape != (n_rows,) or mask.all() or not mask.any():
        raise ValueError(f"test must be a share, or {n_rows} booleans of which some are true and some false")
    return mask


def _run(
    estimator: Any, seed: int, X: Any, y: np.ndarray, labels: np.ndarray | None, test: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return the targets and the labels that a fresh copy of the estimator predicts for the test rows."""
    model = copy.deepcopy(estimator)
    if hasattr(model, "get_params"):
        model.set_params(**{name: seed for name in model.get_params() if name.endswith("random_state")})
    takes_labels = "labels" in inspect.signature(model.fit).parameters
    if _is_classifier(model, takes_labels):
        if labels is None:
            raise ValueError(f"{type(model).__name__} is a classifier: pass labels to compare it")
        model.fit(X[~test], labels[~test])
        return None, model.predict(X[test])
    if takes_labels and labels is not None:
        model.fit(X[~test], y[~test], labels=labels[~test])
        return np.reshape(model.predict(X[test]), y[test].shape), model.predict_label(X[test])
    model.fit(X[~test], y[~test])
    return np.reshape(model.predict(X[test]), y[test].shape), None


def _is_classifier(model: Any, takes_labels: bool) -> bool:
    if isinstance(model, Estimator):
        return model._task == "classifier"
    if hasattr(model, "__sklearn_tags__") and (kind := model.__sklearn_tags__().estimator_type):
        return kind == "classifier"
    return hasattr(model, "predict_proba") and not takes_labels


def _means_by(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    _, codes, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(codes, column) / counts for column in values.T])


def _constant(y: np.ndarray, labels: np.ndarray | None) -> Score:
    errors = metrics.mae(y, metrics.constant_guess(y))
    accuracy = None if labels is None else metrics.constant_accuracy(labels)
    return Score(errors, cmae=float(errors.mean()), accuracy=accuracy)


def _p_value(p: float) -> str:
    return "" if np.isnan(p) else "<1e-99" if p < 1e-99 else f"{p:.0e}" if p < 0.001 else f"{p:.3f}"
