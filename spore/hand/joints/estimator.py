"""Learn to read joints from rendered hands."""

import copy
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Self

import numpy as np
from tqdm import tqdm

from spore.estimator import all_or_nothing
from spore.forests import ForestRegressor
from spore.hand.anatomy import landmark_errors
from spore.hand.joint_examples import flawed_silhouettes, mottled_photo, warped
from spore.hand.joints.fitting import (
    NEARNESS,
    STATE_SIZE,
    View,
    landmarks_of,
    project,
    true_states,
)
from spore.hand.joints.reading import BACK, MIRRORED, PALM, JointReader, facing_features
from spore.hand.recipes.features import shape_features
from spore.hand.rendering import SIZE
from spore.hand.scenes import Scenes
from spore.hand.shipped import shipped_model
from spore.methods.projection import Projection

GOOD_ERROR = 12.0  # millimetres: `reliability` is the chance of a mean landmark error below this
_LEAST_SCENES = 500
_FOUND_SHARE = 0.4
_WARPED_SHARE = 0.5


@dataclass(eq=False, repr=False)
class JointEstimator(JointReader, kind="joint_estimator"):
    """Reads a hand's joints from its silhouette.

    A network guesses the pose from the outline's features. Each tree of a forest adds a hypothesis: its leaf holds
    how such guesses were wrong before. The hypotheses are rendered and weighed by how well they match the outline,
    and their mean is fitted to it.

    Parameters
    ----------
    n_hypotheses : int
        Trees in the forest of hypotheses.
    n_steps : int
        Gauss-Newton steps of the fit.
    hidden : sequence of int
        The widths of the guessing network's layers.
    epochs : int
        How often that network sees each render.
    random_state : int or None
        The seed of all that is random in `fit`.
    verbose : int
        Whether to show progress bars.

    Examples
    --------
    >>> from spore.hand.finding import find_hands
    >>> from spore.hand.joints import JointEstimator
    >>> from spore.hand.rendering import render_masks
    >>> from spore.hand.scenes import Scenes
    >>> (silhouette,) = find_hands(render_masks(Scenes.of("point"))[0])
    >>> angles = JointEstimator.pretrained().read(silhouette).angles
    >>> angles["index_pip"] < 30 < 60 < angles["ring_pip"]
    True
    """

    n_hypotheses: int = 8
    _: KW_ONLY
    n_steps: int = 3
    hidden: tuple[int, ...] = (448, 384, 320)
    epochs: int = 18
    random_state: int | None = 0
    verbose: int = 0

    @staticmethod
    def pretrained() -> "JointEstimator":
        """The shipped model, which has learned from renders alone.

        Returns
        -------
        model : JointEstimator
            Fitted.
        """
        return copy.copy(shipped_model("joints"))

    @all_or_nothing
    def fit(self, scenes: Scenes) -> Self:
        """Learn from renders. A tenth of them, at most 8,000, trains the forests, and the rest the networks.

        Parameters
        ----------
        scenes : Scenes
            At least 500, such as `joint_scenes` draws.

        Returns
        -------
        self : JointEstimator
            Fitted.
        """
        if len(scenes) < _LEAST_SCENES:
            raise ValueError(f"learning joints takes at least {_LEAST_SCENES} scenes, not {len(scenes)}")
        rng = np.random.default_rng(self.random_state)
        order, held = rng.permutation(len(scenes)), min(len(scenes) // 20, 4000)
        self._fit_networks(scenes[order[2 * held :]], rng)
        self._fit_corrections(scenes[order[:held]], rng)
        self._fit_facing_and_reliability(scenes[order[held : 2 * held]], rng)
        return self

    def _fit_networks(self, scenes: Scenes, rng: np.random.Generator) -> None:
        features, states, mirror_images = self._examples(scenes, rng)
        self.mean_state_, metric = states.mean(axis=0), _landmark_metric(states)
        self.basis_ = np.linalg.inv(metric)
        steps = self.epochs * len(states) // 512
        network = partial(
            Projection, components=256, batch_size=512, random_state=self.random_state, verbose=self.verbose
        )
        self.guess_ = network(self.hidden, steps=steps, weight_decay=0.03)
        self.guess_.fit(features, (states - self.mean_state_) @ metric)

        labels = np.where(states[:, NEARNESS] < 0, BACK, PALM)
        features[::2], labels[::2] = mirror_images, MIRRORED
        self.sides_ = network((256, 128), steps=steps // 2, weight_decay=0.1).fit(features, labels=labels)

    def _fit_corrections(self, scenes: Scenes, rng: np.random.Generator) -> None:
        features, states, _ = self._examples(scenes, rng)
        guesses = self.guess_.transform(features)
        errors = (states - self.mean_state_) @ np.linalg.inv(self.basis_) - guesses
        self.corrections_ = ForestRegressor(
            self.n_hypotheses,
            min_samples_leaf=2,
            max_features=0.3,
            max_bins=255,
            max_samples=0.35,
            random_state=self.random_state,
        ).fit(guesses, errors)
        self.error_root_ = self.basis_.T @ np.linalg.cholesky(np.cov(errors.T) + 1e-6 * np.eye(STATE_SIZE))

    def _fit_facing_and_reliability(self, scenes: Scenes, rng: np.random.Generator) -> None:
        """Learn palm or back, and reliability, from the fits of hands that nothing else has learned from."""
        rows, fits, cues = [], [], []
        for row, silhouette in self._progress(scenes, rng, "judging"):
            photo = mottled_photo(scenes[row], rng) if rng.random() < 0.7 else None
            rows.append(row)
            fits.append(self._fit_outline(silhouette))
            cues.append(facing_features(fits[-1], silhouette, photo))
        scenes = scenes[np.array(rows)]
        # With the thumb on the wrong side, the hand comes out as the other one.
        signs = np.where(scenes.thumb_right == [fit.mirrored for fit in fits], -1, 1) * np.where(scenes.left, -1, 1)
        landmarks = np.array([fit.landmarks for fit in fits]) * signs[:, None, None]
        good = landmark_errors(scenes.landmarks_3d(), landmarks) < GOOD_ERROR
        forest = partial(
            ForestRegressor, 40, min_samples_leaf=15, max_features=0.4, max_bins=255, random_state=self.random_state
        )
        self.facing_ = forest().fit(np.array(cues), scenes.back.astype(float))
        self.reliability_ = forest().fit(np.array([fit.reliability_features for fit in fits]), 1.0 * good)

    def _examples(self, scenes: Scenes, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features with the thumb on the right, their true states, and every other one's with the thumb on the left."""
        rows: list[int] = []
        views, features, mirror_images, mirrored = [], [], [], ~scenes.thumb_right
        for row, silhouette in self._progress(scenes, rng, "rendering"):
            outline, axis = silhouette.outline, silhouette.axis
            if rng.random() < _WARPED_SHARE:
                outline, axis = warped(silhouette, 1.0, rng)
            if len(rows) % 2 == 0:
                mirror_images.append(shape_features(outline, axis, not mirrored[row]).astype(np.float16))
            rows.append(row)
            views.append(View.of(outline, axis, mirrored[row]))
            features.append(shape_features(outline, axis, mirrored[row]).astype(np.float16))
        return np.array(features), true_states(scenes[np.array(rows)], views, SIZE), np.array(mirror_images)

    def _progress(self, scenes: Scenes, rng: np.random.Generator, task: str) -> tqdm:
        silhouettes = flawed_silhouettes(scenes, rng, _FOUND_SHARE)
        return tqdm(silhouettes, task, len(scenes), leave=False, disable=not self.verbose)


def _landmark_metric(states: np.ndarray) -> np.ndarray:
    """A square matrix that turns states into coordinates in which distance is about that between their landmarks."""
    nudged = (states[:200, None] + 1e-4 * np.eye(STATE_SIZE + 1, STATE_SIZE, -1)).reshape(-1, STATE_SIZE)
    own = landmarks_of(nudged)
    marks = np.dstack([own - own.mean(axis=1, keepdims=True), 0.6 * project(nudged, own)[0]])
    marks = marks.reshape(-1, STATE_SIZE + 1, marks[0].size)
    slopes = (marks[:, 1:] - marks[:, :1]) / 1e-4
    # The diagonal keeps what moves no landmark, such as girth, in sight.
    squares = (slopes @ slopes.swapaxes(1, 2)).mean(axis=0) / 21 + np.diag(0.1 / (states.var(axis=0) + 1e-4))
    return np.linalg.cholesky(squares) / 10
