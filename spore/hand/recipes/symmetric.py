"""The shipped recipe for masks: the default one, made to treat left and right alike, and to name the thumb's side."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from spore.hand.finding import Silhouette
from spore.hand.finding.masks import SURE
from spore.hand.geometry import Lens, normal_from_angles
from spore.hand.recipes.base import CUT_OFF, NO_HAND, UNFAMILIAR, Reading, first_reason
from spore.hand.recipes.features import SHAPE_FEATURES, shape_features
from spore.hand.recipes.outlines import OutlineRecipe
from spore.hand.recipes.tilt import TILT_TARGETS, tilt_cues, tilt_forest, tilt_targets
from spore.hand.recipes.turning import rectify, upright_axes
from spore.methods.projection import Projection
from spore.stored import require

_EDGE_ON = 0.5  # the cosine of 60 degrees, past which it has seen few hands
_THUMB = TILT_TARGETS  # the output after the tilt's: positive for a thumb on the right
_MIRROR = np.array([-1, 1, 1, 1, -1, -1], np.float32)  # what a mirror does to those outputs


class SymmetricRecipe(OutlineRecipe, kind="symmetric_recipe"):
    """Projects each hand and its mirror image, and shows the forest their mean with the thumb on the right.

    So mirroring an outline mirrors the answer. It needs far more hands than a user has, and learns in two steps
    from separate ones: see training/train_orientation.py.
    """

    projection_: Projection
    novelty_: float

    cuts_ = True
    is_user_trained = False

    def fit_projection(
        self, projection: Projection, X: np.ndarray, angles: np.ndarray, thumb_right: np.ndarray, poses: np.ndarray
    ) -> Self:
        """Train `projection` on (n, features) of upright hands, with their (n, 2) angles in those axes."""
        self.projection_ = projection.fit(X, np.column_stack([tilt_targets(angles), thumb_right - 0.5]), poses)
        self.classes_ = projection.classes_
        return self

    def fit_forest(self, pairs: np.ndarray, angles: np.ndarray, **parameters: Any) -> Self:
        """Train the forest on (n, 2, features) of other hands, each as it is and mirrored, and the former's angles."""
        cues, _, sides = self._cues(pairs)
        angles = np.column_stack([angles[:, 0] * sides, angles[:, 1]])
        self.forest_ = tilt_forest(angles, **self.get_params(), **parameters).fit(cues, angles)
        self.grid_, self.novelty_ = self.forest_.grid_, float(np.quantile(cues[:, -1], 0.99))
        return self

    def read(self, hand: Silhouette, lens: Lens | None = None) -> Reading:
        seen = hand if lens is None else rectify(hand, lens)
        reading = self._reading(seen.axis, *self._cues_of(seen))
        assert reading.density is not None
        is_steep = normal_from_angles(self.grid_.median(reading.density[None]))[0, 2] < _EDGE_ON
        doubts = {NO_HAND: hand.score < SURE, CUT_OFF: hand.cut_off, "nearly edge-on": is_steep}
        return reading._replace(doubt=first_reason(doubts) or reading.doubt)

    def read_outline(self, outline: np.ndarray, up: Any) -> Reading:
        return self._reading(up, *self._cues(_both_ways(outline, up)))

    def thumb_right(self, hand: Silhouette) -> bool:
        """The thumb's side alone."""
        return bool(self._cues_of(hand)[2][0] > 0)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(self.grid_ is not None, "bad grid")

    def _reading(self, up: Any, cues: np.ndarray, proba: np.ndarray, sides: np.ndarray) -> Reading:
        left, doubt = bool(sides[0] < 0), None if cues[0, -1] < self.novelty_ else UNFAMILIAR
        return Reading(self.forest_.predict_density(cues)[0], proba[0], upright_axes(up, left), doubt, not left)

    @cached_property
    def _known_cues(self) -> WeakKeyDictionary[Silhouette, Any]:
        return WeakKeyDictionary()

    def _cues_of(self, hand: Silhouette) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A tracker asks for a hand's thumb, maybe often, before it reads it. All share one run of the networks."""
        if hand not in self._known_cues:
            self._known_cues[hand] = self._cues(_both_ways(hand.outline, hand.axis))
        return self._known_cues[hand]

    def _cues(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The forest's features, the poses' probabilities, and the thumbs' sides as -1 or 1."""
        outputs, novelty = self.projection_.transform_with_novelty(pairs.reshape(-1, SHAPE_FEATURES))
        outputs, novelty = outputs.reshape(len(pairs), 2, -1), novelty[::2] + novelty[1::2]
        outputs[:, 1, : len(_MIRROR)] *= _MIRROR
        mean = (outputs[:, 0] + outputs[:, 1]) / 2
        sides = np.copysign(1, mean[:, _THUMB])
        mean[sides < 0, : len(_MIRROR)] *= _MIRROR
        # An unclear thumb, two looks that disagree and a strange shape all warn of a large error.
        disagreement = np.abs(outputs[:, 0, :2] - outputs[:, 1, :2]).sum(axis=1)
        return (
            np.column_stack([tilt_cues(mean), mean[:, _THUMB], disagreement, novelty]),
            mean[:, len(_MIRROR) :],
            sides,
        )


def _both_ways(outline: np.ndarray, up: Any) -> np.ndarray:
    """(1, 2, features): an outline as it is, and mirrored."""
    return np.array([[shape_features(outline, up, mirror) for mirror in (False, True)]])
