"""The Specialized Mappings Architecture of Rosales and others (2001), for problems with many answers to one input."""

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from tqdm import trange

from spore.checks import check_count, check_targets
from spore.columns import Columns, Table, read_table
from spore.estimator import Estimator, all_or_nothing, reads_one_fit
from spore.methods.networks import Adam, Networks
from spore.methods.splitting import holdout
from spore.stored import require

Feedback = Callable[[np.ndarray], ArrayLike]
_Rows = tuple[np.ndarray, np.ndarray]  # standardized inputs and targets

FIRST_TEMPERATURE, LAST_TEMPERATURE = 1.5, 0.5
WARM_UP_SHARE, ANNEALING_SHARE = 0.1, 0.5  # of max_iter
COVARIANCE_RIDGE = 1e-4  # on standardized targets


@dataclass(frozen=True, eq=False)
class Selection:
    """Each row's hypotheses, and the one that the forward model picked.

    Attributes
    ----------
    prediction : (n, d) array
        The hypothesis whose features are nearest to the input.
    index : (n,) array
        The map that gave it.
    hypotheses : (n, n_maps, d) array
    distances : (n, n_maps) array
        Squared Mahalanobis distances from each hypothesis's features to the input; infinite where feedback gave NaN.
    reliability : (n,) array
        From 0 to 1. High when the best match is close, and no other answer matches as well.
    """

    prediction: np.ndarray
    index: np.ndarray
    hypotheses: np.ndarray
    distances: np.ndarray
    reliability: np.ndarray


@dataclass(eq=False, repr=False)
class SpecializedMaps(Estimator, kind="specialized_maps"):
    """A mixture of small networks, for problems in which one input has several right answers.

    The networks share out the training rows by annealed expectation-maximization (EM), so that each learns one branch
    of the answer. A forward model that you supply then picks among their answers (Rosales and others, 2001).

    Parameters
    ----------
    n_maps : int, default=30
        The number of networks, and so of hypotheses for each input. One map is an ordinary network.
    hidden_units : int, default=5
        The width of each network's one hidden layer.
    max_iter : int, default=400
        The largest number of EM rounds. The temperature falls over the first half of them.
    n_steps : int, default=3
        The number of gradient steps in each M-step.
    batch_size : int, default=1024
        The number of random rows in each gradient step.
    learning_rate : float, default=0.03
        Adam's first step size. It falls linearly to 0.
    validation_fraction : float, default=0.1
        The share of the rows, or of the groups, that is held out to stop training.
    n_iter_no_change : int, default=50
        After annealing, training stops when the held-out likelihood has not risen for this many rounds.
    random_state : int or None, default=None
        The seed of the split, the first weights and the batches.
    verbose : int, default=0
        Whether to show a progress bar on a terminal.

    Attributes
    ----------
    priors_ : array of shape (n_maps,)
        The share of the training rows that each map owns.
    n_iter_ : int
        The number of rounds that ran.

    Examples
    --------
    A square has two roots, and their mean is neither.

    >>> import numpy as np, spore
    >>> roots = np.random.default_rng(0).uniform(-3, 3, (400, 1))
    >>> maps = spore.SpecializedMaps(2, max_iter=100, random_state=0).fit(roots**2, roots)
    >>> np.sort(maps.predict_hypotheses([[4.0]]).ravel()).round().tolist()
    [-2.0, 2.0]
    """

    n_maps: int = 30
    _: KW_ONLY
    hidden_units: int = 5
    max_iter: int = 400
    n_steps: int = 3
    batch_size: int = 1024
    learning_rate: float = 0.03
    validation_fraction: float = 0.1
    n_iter_no_change: int = 50
    random_state: int | None = None
    verbose: int = 0

    target_shape_: tuple[int, ...] = field(init=False)
    columns_: Columns = field(init=False)
    x_mean_: np.ndarray = field(init=False)
    x_scale_: np.ndarray = field(init=False)
    y_mean_: np.ndarray = field(init=False)
    y_scale_: np.ndarray = field(init=False)
    x_precision_: np.ndarray = field(init=False)
    priors_: np.ndarray = field(init=False)
    networks_: Networks = field(init=False)
    n_iter_: int = field(init=False)

    @all_or_nothing
    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, cluster_by: ArrayLike | None = None
    ) -> Self:
        """Learn the maps.

        Parameters
        ----------
        X : (n, features) array
        y : (n,) or (n, d) array
        groups : (n,) array, optional
            Whole groups are held out.
        cluster_by : (n,) or (n, k) array, optional
            What sets the branches apart, if known. Each map starts on one k-means cluster of it, or else of `y`.

        Returns
        -------
        self : SpecializedMaps
        """
        for name in ("n_maps", "hidden_units", "max_iter", "n_steps", "batch_size"):
            check_count(getattr(self, name), name, 1)
        X, columns = read_table(X)
        X, y = _finite(X), check_targets(y, len(X))
        random = np.random.default_rng(self.random_state)
        held = holdout(len(X), self.validation_fraction, random, groups)
        self._set_fitted(columns_=columns, target_shape_=y.shape[1:])
        y = y.reshape(len(y), -1)
        self.x_mean_, self.x_scale_ = X.mean(0), _scale(X)
        self.y_mean_, self.y_scale_ = y.mean(0), _scale(y)
        inputs = ((X - self.x_mean_) / self.x_scale_).astype(np.float32)
        targets = ((y - self.y_mean_) / self.y_scale_).astype(np.float32)
        self.x_precision_ = np.linalg.pinv(np.atleast_2d(np.cov(inputs.T)), 1e-10, hermitian=True)

        # Each map first learns one cluster. From a random start, maps straddle branches or starve.
        places = targets if cluster_by is None else check_targets(cluster_by, len(X), "cluster_by")
        members = _clusters(places.reshape(len(X), -1)[~held], self.n_maps, random)
        self._maximize_likelihood((inputs[~held], targets[~held]), (inputs[held], targets[held]), members, random)
        return self

    def _maximize_likelihood(
        self, training: _Rows, held: _Rows, responsibilities: np.ndarray, random: np.random.Generator
    ) -> None:
        (X, y), (held_X, held_y) = training, held
        centres = responsibilities @ y / responsibilities.sum(1, keepdims=True).clip(1)
        networks = Networks.initial(X.shape[1], self.hidden_units, centres, random)
        optimizer = Adam(networks.parameters)  # blind to a gradient's scale, so a map with few rows still learns
        priors = np.full(self.n_maps, 1 / self.n_maps)
        covariances = np.tile(np.eye(y.shape[1]), (self.n_maps, 1, 1))
        residuals = y - networks(X)
        annealing = int(ANNEALING_SHARE * self.max_iter)
        best, best_round = -np.inf, 0

        for round_ in trange(self.max_iter, desc="EM", leave=False, disable=None if self.verbose else True):
            if round_ > WARM_UP_SHARE * self.max_iter:
                cooled = min(round_ / max(annealing, 1), 1)
                temperature = FIRST_TEMPERATURE * (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** cooled
                responsibilities = _softmax(_log_joint(residuals, priors, covariances) / temperature)

            precisions = np.linalg.inv(covariances).astype(np.float32)
            for _ in range(self.n_steps):
                rows = random.integers(len(X), size=min(self.batch_size, len(X)))
                gradients = networks.gradients(X[rows], y[rows], responsibilities[:, rows], precisions)
                optimizer.step(gradients, self.learning_rate * (1 - round_ / self.max_iter))
            residuals = y - networks(X)
            priors, covariances = _priors_and_covariances(residuals, responsibilities)

            if round_ >= annealing:
                likelihood = np.logaddexp.reduce(_log_joint(held_y - networks(held_X), priors, covariances)).mean()
                if likelihood > best:
                    best, best_round = likelihood, round_
                    self.networks_, self.priors_ = copy.deepcopy(networks), priors
                elif round_ - best_round >= self.n_iter_no_change:
                    break
        self.n_iter_ = round_ + 1

    @reads_one_fit
    def predict_hypotheses(self, X: ArrayLike) -> np.ndarray:
        """Return every map's answer for every row: (n, n_maps, d), or (n, n_maps) where y was (n,)."""
        inputs = (_finite(self.columns_.encode(X, self)) - self.x_mean_) / self.x_scale_
        answers = self.networks_(inputs).swapaxes(0, 1) * self.y_scale_ + self.y_mean_
        return answers.reshape(*answers.shape[:2], *self.target_shape_)

    @reads_one_fit
    def predict(self, X: ArrayLike, feedback: Feedback | None = None) -> np.ndarray:
        """Return the hypothesis that `feedback` picks (see `select`), or without it that of the largest map."""
        if feedback is not None:
            return self.select(X, feedback).prediction
        return self.predict_hypotheses(X)[:, self.priors_.argmax()]

    @reads_one_fit
    def select(self, X: ArrayLike, feedback: Feedback) -> Selection:
        """Pick, for each row, the hypothesis that would have produced the features nearest to it.

        Parameters
        ----------
        X : (n, features) array
        feedback : callable
            The forward model: from (m, d) targets to their (m, features). A row with NaN is an impossible target.

        Returns
        -------
        selection : Selection
            The chosen hypotheses, with all the others, their distances and a reliability.
        """
        hypotheses = self.predict_hypotheses(X)
        n, n_maps = hypotheses.shape[:2]
        features = np.asarray(feedback(hypotheses.reshape(n * n_maps, *self.target_shape_)), float)
        if features.shape != (n * n_maps, self.n_features_in_):
            raise ValueError(f"feedback must return shape {(n * n_maps, self.n_features_in_)}, not {features.shape}")
        gaps = (features.reshape(n, n_maps, -1) - _finite(self.columns_.encode(X, self))[:, None]) / self.x_scale_
        # The precision is a pseudo-inverse, so rounding can leave a distance just below 0.
        distances = np.abs((gaps @ self.x_precision_ * gaps).sum(-1))
        distances[np.isnan(distances)] = np.inf
        index = distances.argmin(1)
        standardized = hypotheses.reshape(n, n_maps, -1) / self.y_scale_
        reliability = _reliability(standardized, distances / self.n_features_in_, index)
        return Selection(hypotheses[np.arange(n), index], index, hypotheses, distances, reliability)

    def _check_loaded(self) -> None:
        """Predicting any rows shows whether the parts fit each other."""
        for n_rows in 1, 3:
            rows: Any = Table(np.zeros((n_rows, self.columns_.count)), self.columns_)
            require(self.predict(rows).shape == (n_rows, *self.target_shape_), "bad maps")


def _finite(rows: Any) -> np.ndarray:
    X = np.asarray(rows)  # the networks read every cell, also of a sparse matrix
    if not np.isfinite(X).all():
        raise ValueError(f"X has NaN or infinity in column {np.isfinite(X).all(0).argmin()}")
    return X.astype(float)


def _scale(table: np.ndarray) -> np.ndarray:
    return np.where(np.ptp(table, axis=0) > 0, table.std(0), 1)


def _clusters(y: np.ndarray, k: int, random: np.random.Generator) -> np.ndarray:
    """Return each row's membership of k-means clusters, (k, rows)."""
    centres = y[random.integers(len(y), size=k)]
    for _ in range(10):
        # The nearest centre has the largest c.y - |c|^2 / 2. Each centre also counts as a member, so none is lost.
        nearest = (centres @ y.T - (centres**2).sum(1, keepdims=True) / 2).argmax(0)
        members = (nearest == np.arange(k)[:, None]).astype(np.float32)
        centres = (members @ y + centres) / (members.sum(1, keepdims=True) + 1)
    return members


def _softmax(logs: np.ndarray) -> np.ndarray:
    # The floor keeps float32 clear of denormal numbers, which are slow.
    weights = np.exp(np.maximum(logs - logs.max(0), -30))
    return weights / weights.sum(0)


def _log_joint(residuals: np.ndarray, priors: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Return log(prior * N(residual; 0, covariance)), up to a constant, as (maps, rows)."""
    roots = np.linalg.cholesky(covariances)
    white = residuals @ np.linalg.inv(roots).swapaxes(1, 2).astype(np.float32, order="C")
    offsets = np.log(priors) - np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(1)
    return offsets.astype(np.float32)[:, None] - 0.5 * np.einsum("knd,knd->kn", white, white)


def _priors_and_covariances(residuals: np.ndarray, responsibilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    owned = responsibilities.sum(1, dtype=float)
    scatter = ((residuals * responsibilities[..., None]).swapaxes(1, 2) @ residuals).astype(float)
    # Every map also owns one row of the average residual, so that none can collapse on to a few points.
    covariances = (scatter + scatter.sum(0) / owned.sum()) / (owned + 1)[:, None, None]
    return (owned + 1) / (owned + 1).sum(), covariances + COVARIANCE_RIDGE * np.eye(residuals.shape[2])


def _reliability(hypotheses: np.ndarray, mismatch: np.ndarray, index: np.ndarray) -> np.ndarray:
    """Fall from 1 with the best hypothesis's mismatch, and with the distance from it of those that match as well."""
    rows = np.arange(len(index))
    possible = np.isfinite(mismatch[rows, index])
    best = np.where(possible, mismatch[rows, index], 1)
    # The best match shows how noisy the feedback is, and so how much worse a rival may match and still count.
    weights = np.exp(-0.5 * mismatch / np.maximum(best, 1e-12)[:, None]) + 1e-300
    gaps = ((hypotheses - hypotheses[rows, index][:, None]) ** 2).mean(2)
    return possible / (1 + np.sqrt(best + np.average(gaps, axis=1, weights=weights)))
