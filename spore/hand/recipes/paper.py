"""The SPORE paper's recipe."""

from __future__ import annotations

from typing import Any

import numpy as np

from spore.forests import ForestClassifier
from spore.hand.finding.taught import largest_region
from spore.hand.recipes.base import Reading, Recipe
from spore.hand.recipes.features import CONTOUR_DISTANCES, contour_distances
from spore.methods.staging import StagedForest


class PaperRecipe(Recipe, kind="paper_recipe"):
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
            forest = ForestClassifier(
                100, criterion="entropy", max_depth=10, max_bins=255, oob_score=True, **self.get_params()
            )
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
