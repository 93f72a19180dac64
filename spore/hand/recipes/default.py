"""The recipe that learns a user's own masks best."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from spore.hand.recipes.base import UNFAMILIAR, Example, Reading
from spore.hand.recipes.features import UP, shape_features
from spore.hand.recipes.outlines import OutlineRecipe
from spore.hand.recipes.targets import HandTargets
from spore.hand.recipes.tilt import ANGLE_UNIT, tilt_cues, tilt_forest, tilt_targets
from spore.hand.recipes.turning import angles_in, upright_axes
from spore.methods.projection import Projection

_FOLDS = 4
_EXAMPLES = 30_000  # small sets are filled towards this many with turned copies
_MOST_COPIES = 12
_TURN = math.radians(6)  # the deviation of a copy's turn
_WORTH_CUTTING = 0.95  # of the loss on whole regions: finding the wrist takes longer than all the rest


class _Copies(NamedTuple):
    """A hand's turned copies, whole and then cut. The first of each is not turned."""

    features: np.ndarray  # (2, copies, features)
    ups: np.ndarray  # (2, copies, 2)


class DefaultRecipe(OutlineRecipe, kind="default_recipe"):
    """Shape histograms, a learned projection, and a forest on that.

    The forest learns from projections of hands that the networks did not see, so its posterior is as wide as their
    errors on new hands. Poses come straight from the projection.
    """

    cuts_: bool
    projection_: Projection
    novelty_: float

    def examples(self, n_images: int, index: int, image: np.ndarray) -> list[Example]:
        silhouette = next(iter(self.find(image)), None)
        if silhouette is None:
            return []
        copies = min(max(_EXAMPLES // n_images, 1), _MOST_COPIES)
        turns = np.append(0, np.random.default_rng(index).normal(0, _TURN, copies - 1))
        ups = np.outer([complex(*UP), complex(*silhouette.axis)], np.exp(1j * turns))[..., None].view(float)
        outlines = silhouette.region, silhouette.outline
        features = [[shape_features(outline, up) for up in own] for outline, own in zip(outlines, ups, strict=True)]
        return [Example(silhouette.box, _Copies(np.array(features, np.float16), ups))]

    def fit(self, examples: list[Any], targets: HandTargets) -> tuple[np.ndarray | None, np.ndarray | None]:
        angles, poses, groups = targets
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
        self.projection_ = Projection(steps=steps, random_state=self.random_state, verbose=self.verbose)
        projected = self.projection_.fit(X, None if y is None else tilt_targets(y), labels, folds).transform(X, folds)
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

    def read_outline(self, outline: np.ndarray, up: Any) -> Reading:
        projected, novelty = self.projection_.transform_with_novelty(shape_features(outline, up)[None])
        return Reading(
            None if self.forest_ is None else self.forest_.predict_density(tilt_cues(projected))[0],
            projected[0, self.projection_.n_targets_ :] if len(self.classes_) else None,
            upright_axes(up) if self.cuts_ else None,
            None if novelty[0] < self.novelty_ else UNFAMILIAR,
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


def _view(examples: list[_Copies], cut: bool, angles: np.ndarray | None) -> tuple[np.ndarray, Any, np.ndarray]:
    """All copies' features, their angles in their own axes, and those axes."""
    X = np.concatenate([example.features[int(cut)] for example in examples])
    axes = np.array([upright_axes(up) for example in examples for up in example.ups[int(cut)]])
    return X, None if angles is None else angles_in(axes, angles.repeat(len(X) // len(angles), axis=0)), axes
