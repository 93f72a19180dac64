"""The shipped model: one forest that turns the reader's view of a hand into a posterior and a pose."""

from __future__ import annotations

import math
from typing import Any, Self

import numpy as np

from spore.criteria import Mixed
from spore.forests import DensityForest, Grid
from spore.hand.finding import Silhouette
from spore.hand.geometry import Lens, angles_from_normal, rotation_towards
from spore.hand.reader import CLEAR_SIDE, Sighting
from spore.hand.recipes.base import CUT_OFF, NO_HAND, Reading, Recipe, first_reason
from spore.hand.recipes.symmetric import SymmetricRecipe
from spore.hand.shipped import shipped_model
from spore.stored import require

GRID = Grid(-90, 90, (56, 56))
_SURE = 0.95  # the score of a hand beyond doubt
_WIDEST_SPREAD = 9.5  # degrees


class ShippedRecipe(Recipe, kind="shipped_recipe"):
    """Reads photos with a `DensityForest` that was grown with the mixed gain, and masks with a `SymmetricRecipe`.

    The forest measures angles from the reader's own normal. So a leaf holds where the true normals lay, and what the
    poses were, when the reader saw a hand in this way: its bias for such views, and its error.

    Attributes
    ----------
    joint_chances_ : (2, n) array
        The errors that the reader may expect, and how often its landmarks were then within 12 mm.
    """

    joint_chances_: np.ndarray

    is_user_trained = False

    @property
    def masks(self) -> SymmetricRecipe:
        return shipped_model("orientation").recipe_

    def fit_forest(self, sightings: list[Sighting], normals: np.ndarray, poses: np.ndarray, **parameters: Any) -> Self:
        """Learn from the reader's views of hands that it was not trained on, and their (n, 3) normals in its crops."""
        X, axes = map(np.array, zip(*map(cues, sightings), strict=True))
        angles = angles_from_normal((normals[:, None] @ axes)[:, 0])
        forest = DensityForest(criterion=Mixed(p_regression=0.5), grid=GRID, snap=True, **self.get_params())
        self.forest_ = forest.set_params(**parameters).fit(X, angles, labels=poses)
        self.grid_, self.classes_ = GRID, self.forest_.classes_
        return self

    def read(self, hand: Silhouette, lens: Lens | None = None) -> Reading:
        sighting = hand.sighting
        if sighting is None:
            return self.masks.read(hand, lens)
        X, axes = cues(sighting)
        posterior = self.forest_.predict_posterior(X[None])
        doubts = {
            NO_HAND: hand.score < _SURE,
            CUT_OFF: hand.cut_off,
            "palm or back is unclear": abs(sighting.left) < CLEAR_SIDE,
        }
        doubt = first_reason(doubts)
        return Reading(posterior.density[0], posterior.proba[0], sighting.crop.axes @ axes, doubt, sighting.thumb_right)

    def max_spread(self, hand: Silhouette) -> float:
        return super().max_spread(hand) if hand.sighting is None else _WIDEST_SPREAD

    def joint_reliability(self, sighting: Sighting) -> float:
        return float(np.interp(sighting.log_error, *self.joint_chances_))

    def _check_loaded(self) -> None:
        require(self.grid_ == self.forest_.grid_ == GRID, "bad grid")
        require(np.array_equal(self.classes_, self.forest_.classes_), "bad poses")
        require(self.joint_chances_.ndim == 2 and len(self.joint_chances_) == 2, "bad reliabilities")


def cues(sighting: Sighting) -> tuple[np.ndarray, np.ndarray]:
    """The forest's features, and the axes of its angles in the crop's: z along the reader's normal, x to the thumb."""
    plane, length = sighting.plane[:, 2], math.hypot(*sighting.normal)
    facing = sighting.normal / math.copysign(length + 1e-9, sighting.normal[2])
    thumb = 1 if sighting.thumb_right else -1
    axes = rotation_towards(*facing.tolist()) * (thumb, 1, 1)
    x, y, z = (plane @ axes).tolist()
    view = (
        x * z,
        y * z,
        thumb * facing[0],
        facing[1],
        sighting.normal[2],
        length,
        sighting.log_error,
        abs(sighting.left),
        sighting.disagreement,
    )
    chances = np.exp(sighting.pose_logits - sighting.pose_logits.max())
    return np.concatenate([view, chances / chances.sum()], dtype=np.float32), axes
