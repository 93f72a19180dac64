"""The ways to learn angles and poses from outlines: the paper's, and the default."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spore.forest import DensityForest, Estimator, ForestClassifier, Grid
from spore.hand.features import CONTOUR_DISTANCES, SHAPE_FEATURES, UP, contour_distances, shape_features
from spore.hand.silhouette import Silhouette
from spore.hand.taught import largest_region, taught_hands
from spore.hand.turning import angles_in, upright_axes
from spore.methods.projection import Projection
from spore.methods.staging import StagedForest
from spore.stored import require

ANGLE_UNIT = 25.0  # degrees: what the networks see as 1
TILT_TARGETS = 5

_FOLDS = 4
_EXAMPLES = 30_000  # small sets are filled towards this many with turned copies
_MOST_COPIES = 12
_TURN = math.radians(6)  # the deviation of a copy's turn
_WORTH_CUTTING = 0.95  # of the loss on whole regions: finding the wrist takes longer than all the rest
_CELLS = 56  # along each axis of the grid


class Reading(NamedTuple):
    """What a recipe makes of one outline. `density` is over the angles in `axes`; None is the camera's."""

    density: np.ndarray | None
    proba: np.ndarray | None
    axes: np.ndarray | None = None
    familiar: bool = True
    thumb: str | None = None


@dataclass(eq=False, repr=False)
class Recipe(Estimator):
    """Features and the model on them. `HandEstimator` finds the hands, and checks all input.

    Attributes
    ----------
    cuts_ : bool
        Whether it reads the hand cut at the wrist and turned upright, or else the whole region as the image has it.
    forest_ : the forest that gives the posterior, if there is one
    grid_ : Grid, or None without angles
    classes_ : ndarray, empty without poses
    """

    _: KW_ONLY
    n_jobs: int | None = -1
    random_state: int | None = 0
    verbose: int = 0

    forest_: Any = field(init=False)
    grid_: Any = field(init=False)
    classes_: np.ndarray = field(init=False)

    point = "median"
    n_features = SHAPE_FEATURES
    cuts_ = False

    def find(self, image: np.ndarray, **options: Any) -> list[Silhouette]:
        """The hands in a photo or a mask, largest first. The options are those of `find_hands`."""
        return taught_hands(image, **options)

    def view(self, silhouette: Silhouette) -> tuple[np.ndarray, Any]:
        """The outline that it reads, and the direction that it takes for up."""
        return (silhouette.outline, silhouette.axis) if self.cuts_ else (silhouette.region, UP)

    def view_in(self, image: np.ndarray) -> tuple[np.ndarray, Any] | None:
        """The `view` of the largest hand in a photo or a mask, or None."""
        if self.cuts_:
            return next(map(self.view, self.find(image)), None)
        region = largest_region(image, self.find)
        return None if region is None else (region, UP)

    def features(self, outline: np.ndarray, up: Any) -> np.ndarray:
        """The float32 vector that the model sees."""
        return shape_features(outline, up)

    def read(self, outline: np.ndarray, up: Any) -> Reading:
        """Judge one (n, 2) outline whose fingers point along `up`."""
        raise NotImplementedError

    def _check_loaded(self) -> None:
        """Reading any shape shows whether the parts fit each other."""
        reading = self.read(np.array([[0.0, 0], [2, 0], [2, 3], [0, 3]]), UP)
        proba = reading.proba
        require(np.ndim(reading.familiar) == 0, "bad novelty limit")
        require(self.grid_ is None or (self.grid_ == self.forest_.grid_ and len(self.grid_.shape) == 2), "bad grid")
        require(self.classes_.shape == ((0,) if proba is None else proba.shape), "bad poses")


class PaperRecipe(Recipe):
    """Contour distances of the whole region, and `StagedForest.paper`."""

    point = "mode"
    n_features = CONTOUR_DISTANCES

    def features(self, outline: np.ndarray, up: Any) -> np.ndarray:
        return contour_distances(outline)

    def example(self, n_images: int, index: int, image: np.ndarray) -> np.ndarray | None:
        """What `fit` needs to know of one image; None if it shows no hand."""
        region = largest_region(image, self.find)
        return None if region is None else contour_distances(region)

    def fit(
        self, examples: list[Any], angles: np.ndarray | None, poses: np.ndarray | None, groups: np.ndarray
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Learn, and return the out-of-bag angles and pose probabilities."""
        X = np.array(examples)
        forest: Any = StagedForest.paper(oob_score=True, **self.get_params())
        if angles is None:
            forest = ForestClassifier(100, criterion="entropy", max_depth=10, oob_score=True, **self.get_params())
            forest.fit(X, poses, groups=groups)
        else:
            forest.fit(X, angles, labels=poses, groups=groups)
        self.forest_, self.grid_ = forest, getattr(forest, "grid_", None)
        self.classes_ = getattr(forest, "classes_", np.array([], str))
        return vars(forest).pop("oob_prediction_", None), vars(forest).pop("oob_decision_function_", None)

    def read(self, outline: np.ndarray, up: Any) -> Reading:
        X = contour_distances(outline)[None]
        density = None if self.grid_ is None else self.forest_.predict_density(X)[0]
        return Reading(density, self.forest_.predict_proba(X)[0] if len(self.classes_) else None)


class _Example(NamedTuple):
    """A hand's turned copies, whole and then cut. The first of each is not turned."""

    features: np.ndarray  # (2, copies, features)
    ups: np.ndarray  # (2, copies, 2)


class DefaultRecipe(Recipe):
    """Shape histograms, a learned projection, and a forest on that.

    The forest learns from projections of hands that the networks did not see, so its posterior is as wide as their
    errors on new hands. Poses come straight from the projection.
    """

    def example(self, n_images: int, index: int, image: np.ndarray) -> _Example | None:
        """What `fit` needs to know of one image; None if it shows no hand."""
        silhouette = next(iter(self.find(image)), None)
        if silhouette is None:
            return None
        copies = min(max(_EXAMPLES // n_images, 1), _MOST_COPIES)
        turns = np.append(0, np.random.default_rng(index).normal(0, _TURN, copies - 1))
        ups = np.outer([complex(*UP), complex(*silhouette.axis)], np.exp(1j * turns))[..., None].view(float)
        outlines = silhouette.region, silhouette.outline
        features = [[shape_features(outline, up) for up in own] for outline, own in zip(outlines, ups, strict=True)]
        return _Example(np.array(features, np.float16), ups)

    def fit(
        self, examples: list[Any], angles: np.ndarray | None, poses: np.ndarray | None, groups: np.ndarray
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Learn, and return the out-of-bag angles and pose probabilities."""
        copies = len(examples[0].ups[0])
        steps = max(200, min(4 * len(examples), 4000), len(examples) // 5)
        labels = None if poses is None else poses.repeat(copies)
        folds = (groups % _FOLDS).repeat(copies)

        # Which view serves better depends on the data: labels may describe the forearm too, and rolls may vary or not.
        losses = [
            self._trial(*_view(examples, cut, angles)[:2], labels, folds == 0, steps // 4) for cut in (False, True)
        ]
        self.cuts_ = bool(losses[1] < _WORTH_CUTTING * losses[0])
        X, y, axes = _view(examples, self.cuts_, angles)
        targets = None if y is None else tilt_targets(y)
        self.projection_ = Projection(steps=steps, random_state=self.random_state, verbose=self.verbose)
        projected = self.projection_.fit(X, targets, labels, folds).transform(X, folds)
        self.classes_, self.forest_, self.grid_ = self.projection_.classes_, None, None
        # New hands lie further from the components than the ones that chose them.
        _, novelty = self.projection_.transform_with_novelty(X[:: 1 + len(X) // 5000])
        self.novelty_ = 3 * float(np.quantile(novelty, 0.99)) + 0.2

        proba = None if poses is None else projected[::copies, self.projection_.n_targets_ :]
        if y is None:
            return None, proba
        self.forest_ = tilt_forest(y, oob_score=True, **self.get_params())
        self.forest_.fit(tilt_cues(projected), y, groups=groups.repeat(copies))
        self.grid_ = self.forest_.grid_
        return angles_in(axes[::copies].swapaxes(1, 2), vars(self.forest_).pop("oob_prediction_")[::copies]), proba

    def read(self, outline: np.ndarray, up: Any) -> Reading:
        projected, novelty = self.projection_.transform_with_novelty(shape_features(outline, up)[None])
        return Reading(
            None if self.forest_ is None else self.forest_.predict_density(tilt_cues(projected))[0],
            projected[0, self.projection_.n_targets_ :] if len(self.classes_) else None,
            upright_axes(up) if self.cuts_ else None,
            novelty[0] < self.novelty_,
        )

    def _trial(self, X: np.ndarray, y: Any, labels: Any, held_out: np.ndarray, steps: int) -> float:
        """The held-out loss of one briefly trained network: its error in `ANGLE_UNIT`, plus the true poses' lack."""
        projection = Projection(steps=steps, random_state=self.random_state)
        projection.fit(X, None if y is None else tilt_targets(y), labels, np.where(held_out, 0, -1))
        outputs = projection.transform(X[held_out])
        loss = 0.0 if y is None else np.abs(outputs[:, :2] - y[held_out] / ANGLE_UNIT).mean()
        if labels is not None:
            loss += 1 - outputs[:, projection.n_targets_ :][labels[held_out, None] == projection.classes_].mean()
        return float(loss)


def tilt_targets(angles: np.ndarray) -> np.ndarray:
    """What the networks predict, (n, TILT_TARGETS): the angles, then the tilt's size and line.

    A tilt and its opposite cast nearly the same silhouette. Where they cannot be told apart, the predicted angles
    shrink towards 0, but the size and the line, which both share, still say where the two modes are.
    """
    tilt = angles @ [1, 1j] / ANGLE_UNIT
    line = tilt**2 / (2 * abs(tilt) + 1e-9)
    return np.column_stack([tilt.real, tilt.imag, abs(tilt), line.real, line.imag])


def tilt_cues(projected: np.ndarray) -> np.ndarray:
    """What the forest splits on: the predicted `tilt_targets`, and by how much the angles have shrunk."""
    cues = np.empty((len(projected), TILT_TARGETS + 1), np.float32)
    cues[:, :-1] = projected[:, :TILT_TARGETS]
    cues[:, -1] = projected[:, 2] - np.hypot(projected[:, 0], projected[:, 1])
    return cues


def tilt_forest(angles: np.ndarray, **parameters: Any) -> DensityForest:
    """An unfitted forest whose grid holds these angles at any roll, with room for a line of sight off the axis."""
    reach = min(float(np.hypot(*angles.T).max()) + 20, 90)
    forest = DensityForest(
        50,
        criterion="variance",
        min_samples_leaf=max(2, round(len(angles) ** 0.5 / 4)),
        max_features=0.5,
        grid=Grid(-reach, reach, (_CELLS, _CELLS)),
        bandwidth=2 * reach / _CELLS,
        snap=True,
    )
    return forest.set_params(**parameters)


def _view(examples: list[_Example], cut: bool, angles: np.ndarray | None) -> tuple[np.ndarray, Any, np.ndarray]:
    """All copies' features, their angles in their own axes, and those axes."""
    X = np.concatenate([example.features[int(cut)] for example in examples])
    axes = np.array([upright_axes(up) for example in examples for up in example.ups[int(cut)]])
    return X, None if angles is None else angles_in(axes, angles.repeat(len(X) // len(angles), axis=0)), axes


RECIPES: dict[str, type[DefaultRecipe | PaperRecipe]] = {"default": DefaultRecipe, "paper": PaperRecipe}
