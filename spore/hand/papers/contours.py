"""The SPORE paper's recipe: distances along the contour, and a staged forest."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np

from spore.forests import ForestClassifier
from spore.hand.recipes.base import Example, Reading
from spore.hand.recipes.features import centred, resampled
from spore.hand.recipes.outlines import OutlineRecipe
from spore.hand.recipes.targets import HandTargets
from spore.methods.staging import StagedForest

CONTOUR_DISTANCES = 1000
_TREE_SETTINGS = ("n_estimators", "max_depth", "min_samples_leaf", "max_features", "max_bins")


def contour_distances(outline: np.ndarray) -> np.ndarray:
    """The paper's features: distances from the wrist to points along the outline, the largest scaled to 1.

    The wrist is where a ray from the centroid, down the major axis of the fitted ellipse, leaves the outline.
    The ellipse is the one with the shape's second moments. The fingers must point into the upper half of the image.

    Parameters
    ----------
    outline : ndarray of shape (n, 2)
        A closed polygon in image pixels.

    Returns
    -------
    float32 ndarray of shape (1000,)
    """
    moments = cv2.moments(outline.astype(np.float32))
    slope = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2 % math.pi
    points = resampled(centred(outline, (-math.cos(slope), -math.sin(slope)))[0], CONTOUR_DISTANCES)
    distances = np.hypot(*(points - points[0]).T)
    return (distances / distances.max()).astype(np.float32)


class PaperRecipe(OutlineRecipe, kind="paper_recipe"):
    """Contour distances of the whole region, and `StagedForest.paper`. Poses alone get one forest with its settings."""

    point = "mode"
    n_features = CONTOUR_DISTANCES

    def features(self, outline: np.ndarray, up: Any) -> np.ndarray:
        return contour_distances(outline)

    def examples(self, n_images: int, index: int, image: np.ndarray) -> list[Example]:
        view = self.view_in(image)
        if view is None:
            return []
        x, y, width, height = cv2.boundingRect(view[0].astype(np.float32))
        return [Example((x, y, width, height), self.features(*view))]

    def fit(self, examples: list[Any], targets: HandTargets) -> tuple[np.ndarray | None, np.ndarray | None]:
        """As in the paper, each tree draws rows, not groups. So neighbouring frames flatter the out-of-bag answers."""
        X = np.array(examples)
        forest: Any = StagedForest.paper(oob_score=True, **self.get_params())
        if targets.angles is None:
            settings = {name: getattr(forest.expert, name) for name in _TREE_SETTINGS}
            forest = ForestClassifier(criterion="entropy", oob_score=True, **settings, **self.get_params())
            forest.fit(X, targets.poses)
        else:
            forest.fit(X, targets.angles, labels=targets.poses)
        self.forest_, self.grid_ = forest, getattr(forest, "grid_", None)
        self.classes_ = getattr(forest, "classes_", np.array([], str))
        return vars(forest).pop("oob_prediction_", None), vars(forest).pop("oob_decision_function_", None)

    def read_outline(self, outline: np.ndarray, up: Any) -> Reading:
        X = contour_distances(outline)[None]
        density = None if self.grid_ is None else self.forest_.predict_density(X)[0]
        return Reading(density, self.forest_.predict_proba(X)[0] if len(self.classes_) else None)
