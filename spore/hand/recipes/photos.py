"""The recipe that learns a user's own photos: forests on the reader's features."""

from __future__ import annotations

import cmath
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spore.forests import ForestClassifier
from spore.hand.crops import Crop
from spore.hand.finding import Silhouette
from spore.hand.finding.photos import LEAST_PRESENT, SMALLEST_HAND, is_hand, sighting_in_box, sightings_in
from spore.hand.geometry import Lens
from spore.hand.reader import READER, Sighting, look, settle
from spore.hand.recipes.base import UNFAMILIAR, Example, Reading, Recipe
from spore.hand.recipes.novelty import NoveltyDetector, normalize
from spore.hand.recipes.targets import HandTargets
from spore.hand.recipes.tilt import tilt_forest
from spore.hand.recipes.turning import angles_in
from spore.methods.ridge import Ridge
from spore.stored import require

_EXAMPLES, _MOST_COPIES = 6000, 6  # small sets are filled towards this many with crops that are a little off
_JITTER = 0.03, 0.03, 0.06, 0.06  # a copy's shift in sides, its log zoom, and its turn in radians
_FOLDS = 5
_FAINT = -6.0  # the least log odds of a hand at which a sign is still looked for
_CONFIRMED = LEAST_PRESENT + 1  # and those that it gets once it is recognized
_RESEMBLING = 0.16  # the cosine distance within which a faint hand is taken for one like the user's
# The first features say what shape the hand makes, and little of its look: a layer, landmarks, normal and way up.
_SHAPE = 256 + 63 + 3 + 2


class Descriptor(NamedTuple):
    """What the model sees of a hand, or of several. A hand and its mirror image give the same `features`.

    `axes`, (3, 3), are the crop's, with x towards the thumb.
    """

    features: np.ndarray
    axes: np.ndarray

    @classmethod
    def of(cls, sighting: Sighting) -> Descriptor:
        sighting = sighting if len(sighting.layers) == 2 else sighting.both_ways()
        mirror = np.array([1 if sighting.thumb_right else -1, 1, 1])
        (right, parts), (left, _) = sighting.layers[:: mirror[0]]  # named for the thumb's side
        axes = sighting.crop.axes * mirror
        # The factors weigh the parts against each other in the ridge regression's distances.
        features = (
            right + left,
            8 * (sighting.points * mirror).ravel(),
            2 * sighting.normal * mirror,
            4 * axes[1, :2],  # the way up: a thumb up and a thumb down differ in nothing else
            right - left,
            0.8 * parts,
        )
        return cls(np.concatenate(features, dtype=np.float32), axes)


class PhotoRecipe(Recipe, kind="photo_recipe"):
    """A ridge regression projects the reader's features, and forests give the posterior and the pose from those.

    The forests learn from projections of hands that the regression did not see, so their answers are as unsure as
    they should be on new hands.

    Attributes
    ----------
    reader_ : str
        The network whose features it learned from.
    projection_ : Ridge
        To a score for each pose, and then the angles.
    classifier_ : ForestClassifier or None
        For the poses, where `forest_` is for the angles.
    familiarity_ : NoveltyDetector
    """

    reader_: str
    projection_: Ridge
    classifier_: ForestClassifier | None
    familiarity_: NoveltyDetector

    learns_from = "photos"
    n_features = _SHAPE + 256 + 1008

    def find_in_photo(
        self,
        photo: np.ndarray,
        lens: Lens | None,
        known: Sequence[Sighting] | None = None,
        smallest: float = SMALLEST_HAND,
        least: float = LEAST_PRESENT,
    ) -> list[Silhouette]:
        """Where no hand is clear, one that the networks doubt still counts if it is like one of the user's signs."""
        if known or not self.__sklearn_is_fitted__():
            return super().find_in_photo(photo, lens, known, smallest, least)
        seen = sightings_in(photo, lens, known, smallest, _FAINT)
        seen = seen if any(map(is_hand, seen)) else list(map(self.confirm, seen))
        return self._outlined(photo, [sighting for sighting in seen if sighting.present > least])

    def confirm(self, sighting: Sighting) -> Sighting:
        if is_hand(sighting) or sighting.present < _FAINT:
            return sighting
        is_sign = self.familiarity_.distance(Descriptor.of(sighting).features[:_SHAPE]) < _RESEMBLING
        return replace(sighting, present=_CONFIRMED) if is_sign else sighting

    def examples(self, n_images: int, index: int, image: np.ndarray) -> list[Example]:
        """The clear hands, or else the faint ones, which `choose` may still accept."""
        n_copies, rng, examples = min(_EXAMPLES // n_images, _MOST_COPIES), np.random.default_rng(index), []
        hands = self.find(image) if image.ndim == 2 else self._outlined(image, sightings_in(image, least=_FAINT))
        clear = [hand for hand in hands if hand.sighting is None or is_hand(hand.sighting)]
        for hand in clear or hands:
            sighting = hand.sighting or sighting_in_box(image, hand.box)
            centre, across = sighting.next_crop
            moves = rng.normal(0, _JITTER, (max(n_copies - 1, 0), 4)).view(complex).tolist()
            crops = [Crop(centre + shift * across, across * cmath.exp(change)) for shift, change in moves]
            descriptors = map(Descriptor.of, [sighting, *(look(image, crop) for crop in crops)])
            examples.append(
                Example(hand.box, Descriptor(*map(np.array, zip(*descriptors, strict=True))), is_faint=not clear)
            )
        return examples

    def choose(self, candidates: list[list[Example]], poses: np.ndarray | None) -> list[Example | None]:
        """A resting hand turns up beside every pose, so a model of all the hands scores it below the one that signs.

        A faint hand counts only if it resembles a clear one of its pose.
        """
        counts, hands = [len(own) for own in candidates], [hand for own in candidates for hand in own]
        is_faint = np.array([hand.is_faint for hand in hands], bool)
        if is_faint.all():
            return [None] * len(candidates)
        X, merits = np.array([hand.features.features[0, :_SHAPE] for hand in hands]), np.zeros(len(hands))
        is_pose = _one_hot(np.zeros(len(counts)) if poses is None else poses).repeat(counts, axis=0)
        if is_pose.shape[1] > 1 and max(counts) > 1:
            _, scores = Ridge.cross_fitted(X, [is_pose], np.arange(len(counts)).repeat(counts) % _FOLDS)
            merits = (scores * is_pose).sum(axis=1)
        codes = is_pose.argmax(axis=1)
        clear = NoveltyDetector(normalize(X[~is_faint]), codes[~is_faint], _RESEMBLING)
        for row in np.flatnonzero(is_faint):
            merits[row] = merits[row] if clear.distance(X[row], codes[row]) < clear.limit else -np.inf
        return [
            own[merit.argmax()] if np.isfinite(merit).any() else None
            for own, merit in zip(candidates, np.split(merits, np.cumsum(counts)[:-1]), strict=True)
        ]

    def fit(self, examples: list[Any], targets: HandTargets) -> tuple[np.ndarray | None, np.ndarray | None]:
        X, axes = map(np.concatenate, zip(*examples, strict=True))
        copies = len(X) // len(examples)
        groups, points, proba = targets.groups.repeat(copies), None, None
        poses = None if targets.poses is None else targets.poses.repeat(copies)
        angles = None if targets.angles is None else angles_in(axes, targets.angles.repeat(copies, axis=0))
        wanted = [own for own in (None if poses is None else _one_hot(poses), angles) if own is not None]
        self.projection_, projected = Ridge.cross_fitted(X, wanted, groups % _FOLDS, copies)
        self.familiarity_ = NoveltyDetector.of(X[::copies, :_SHAPE], targets)
        self.reader_, self.classes_, self.grid_, self.classifier_ = READER, np.array([], str), None, None

        if poses is not None:
            # The other folds know nothing of a pose that only one fold has, so the whole model must score that.
            is_pose, folds = wanted[0] > 0, groups % _FOLDS
            is_lone = is_pose @ np.array([len(set(folds[rows])) == 1 for rows in is_pose.T])
            scores = projected[:, : is_pose.shape[1]].copy()
            scores[is_lone] = self.projection_(X[is_lone])[:, : is_pose.shape[1]]
            forest = ForestClassifier(oob_score=True, **self.get_params())
            self.forest_ = forest.fit(scores, poses, groups=groups)
            self.classes_, proba = forest.classes_, np.nan_to_num(vars(forest).pop("oob_decision_function_")[::copies])
        if angles is not None:
            self.classifier_ = None if poses is None else self.forest_
            self.forest_ = tilt_forest(angles, oob_score=True, **self.get_params())
            self.grid_ = self.forest_.fit(projected[:, -2:], angles, groups=groups).grid_
            points = angles_in(axes[::copies].swapaxes(1, 2), vars(self.forest_).pop("oob_prediction_")[::copies])
        return points, proba

    def read(self, hand: Silhouette, lens: Lens | None = None) -> Reading:
        return self._read(Descriptor.of(_sighting_of(hand)))

    def transform(self, image: np.ndarray) -> np.ndarray | None:
        return next((Descriptor.of(_sighting_of(hand)).features for hand in self.find(image)), None)

    def _read(self, descriptor: Descriptor) -> Reading:
        projected = self.projection_(descriptor.features[None])
        density = None if self.grid_ is None else self.forest_.predict_density(projected[:, -2:])[0]
        classifier, n_poses = self.forest_ if self.grid_ is None else self.classifier_, len(self.classes_)
        proba = None if classifier is None else classifier.predict_proba(projected[:, :n_poses])[0]
        distance = self.familiarity_.distance(
            descriptor.features[:_SHAPE], None if proba is None else int(proba.argmax())
        )
        return Reading(density, proba, descriptor.axes, None if distance < self.familiarity_.limit else UNFAMILIAR)

    def _check_loaded(self) -> None:
        """Reading anything shows whether the parts fit each other."""
        require(self.reader_ == READER, f"it needs the network {self.reader_!r}: upgrade spore")
        reading = self._read(Descriptor(np.zeros(self.n_features, np.float32), np.eye(3)))
        require(self.classes_.shape == ((0,) if reading.proba is None else reading.proba.shape), "bad poses")
        require(self.grid_ is None or (self.grid_ == self.forest_.grid_ and len(self.grid_.shape) == 2), "bad grid")


def _one_hot(poses: np.ndarray) -> np.ndarray:
    return (poses[:, None] == np.unique(poses)).astype(float)


def _sighting_of(hand: Silhouette) -> Sighting:
    """The reader has learned masks too, so a model of photos can read one."""
    if hand.sighting is not None:
        return hand.sighting
    outline = hand.outline - hand.box[:2] + 1
    return settle(np.pad(hand.mask, 1), Crop.holding(outline @ (1, 1j), complex(*hand.axis)))
