"""Joint angles and landmarks from one silhouette: guess, compare hypotheses with the outline, and fit the best."""

from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from importlib.resources import as_file, files
from typing import Literal, NamedTuple, Self

import numpy as np
from tqdm import tqdm

from spore.forest import Estimator, ForestRegressor
from spore.forest.files import load
from spore.hand.anatomy import ARCH, FLEXIONS, JOINT_LIMITS, JOINT_NAMES, PALM_CENTRE, landmark_errors
from spore.hand.features import shape_features
from spore.hand.fitting import (
    JOINTS,
    NEARNESS,
    STATE_SIZE,
    Target,
    View,
    discs_of,
    landmarks_of,
    project,
    rotations,
    true_states,
)
from spore.hand.inner_lines import inner_lines
from spore.hand.joint_examples import flawed_silhouettes, mottled_photo
from spore.hand.rendering import SIZE
from spore.hand.scenes import Scenes
from spore.hand.silhouette import Silhouette
from spore.methods.projection import Projection
from spore.stored import require

GOOD_ERROR = 12.0  # millimetres: `reliability` is the chance of a mean landmark error below this
_LEAST_SCENES = 500
_SHARPNESS = 4.0  # how fast a hypothesis loses weight with its mismatch
_UNLIKELY = 0.02  # a side of the thumb with less probability is not tried
_PALM, _BACK, _MIRRORED = range(3)


@dataclass(frozen=True, eq=False)
class Joints:
    """A hand's full pose.

    Attributes
    ----------
    angles : dict of str to float
        The 22 joint angles in degrees, by the names in `JOINT_NAMES`.
    landmarks : (21, 2) array
        Image pixels, in MediaPipe's order.
    landmarks_3d : (21, 3) array
        Millimetres from the wrist in camera axes, were the hand of average size.
    reliability : float
        The chance that the landmarks are within 12 mm on average, as it is on renders.
    hand : "left" or "right"
        The person's hand, if the image is not mirrored.
    back : bool
        Whether the camera sees the back of the hand.
    """

    angles: dict[str, float]
    landmarks: np.ndarray
    landmarks_3d: np.ndarray
    reliability: float
    hand: Literal["left", "right"]
    back: bool


class _Fit(NamedTuple):
    """What the outline says, which is all but palm or back: the state in its view, and how it came about."""

    state: np.ndarray
    landmarks: np.ndarray  # (21, 3), in the hand's own axes
    view: View
    mirrored: bool
    back_by_shape: float
    doubts: list[float]


@dataclass(eq=False, repr=False)
class JointEstimator(Estimator):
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
    random_state : int, optional
    verbose : int
        Whether to show progress bars.
    """

    n_hypotheses: int = 8
    _: KW_ONLY
    n_steps: int = 3
    hidden: tuple[int, ...] = (448, 384, 320)
    epochs: int = 18
    random_state: int | None = 0
    verbose: int = 0

    @staticmethod
    @cache
    def pretrained() -> "JointEstimator":
        """The shipped model, which has learned from renders alone. All callers share the one object."""
        with as_file(files("spore") / "data" / "joints.spore") as path:
            return load(path)

    def read(
        self,
        silhouette: Silhouette,
        sight: np.ndarray | None = None,
        photo: np.ndarray | None = None,
        hand: Literal["left", "right"] | None = None,
    ) -> Joints:
        """Estimate one hand's joints.

        Parameters
        ----------
        silhouette : Silhouette
        sight : (3, 3) array, optional
            From `sight_rotation`. Without it, `landmarks_3d` has its z along the line of sight.
        photo : (height, width, 3) BGR array, optional
            The image in which the hand was found. It helps to tell a palm from a back.
        hand : "left" or "right", optional
            Which hand it is, if known. That settles palm or back.
        """
        if hand not in ("left", "right", None):
            raise ValueError(f'hand must be "left", "right" or None, not {hand!r}')
        self._check_fitted()
        fit = self._fit_outline(silhouette, hand)
        if hand is None:
            chance = float(self.facing_.predict(_facing_cues(fit, silhouette, photo)[None])[0])
        else:
            chance = float(fit.mirrored == (hand == "right"))
        back, state, own = chance > 0.5, fit.state[None], fit.landmarks[None]
        axes = fit.view.to_camera(back) @ rotations(state)[0]
        return Joints(
            angles=dict(zip(JOINT_NAMES, fit.state[JOINTS].tolist(), strict=True)),
            landmarks=fit.view.to_pixels(project(state, own)[0][0]),
            landmarks_3d=own[0] @ (axes if sight is None else sight @ axes).T,
            reliability=float(self.reliability_.predict(np.array([fit.doubts]))[0]) * max(chance, 1 - chance),
            hand="right" if fit.mirrored == back else "left",
            back=back,
        )

    def _fit_outline(self, silhouette: Silhouette, hand: str | None = None) -> _Fit:
        outline, axis = silhouette.outline, silhouette.axis
        features = np.array([shape_features(outline, axis, mirror) for mirror in (False, True)])
        sides = self.sides_.transform(features) + 1e-6
        chances = (1 - sides[:, _MIRRORED]).clip(1e-6) * sides[::-1, _MIRRORED]
        chances = np.sqrt(chances)  # the two looks are far from independent
        backs = sides[:, _BACK] / (sides[:, _BACK] + sides[:, _PALM])
        if hand is not None:
            chances *= np.where([hand == "left", hand == "right"], backs, 1 - backs) + 0.05
        chances /= chances.sum()
        guesses = self.guess_.transform(features)
        hypotheses = self._states(guesses[:, None] + self._corrections(guesses))

        tried = []
        for mirrored in np.flatnonzero(chances > _UNLIKELY).tolist():
            view = View.of(outline, axis, bool(mirrored))
            target = Target(outline, silhouette.wrist, view)
            mismatches = target.mismatches(discs_of(hypotheses[mirrored]))
            tried.append((chances[mirrored] * np.exp(-_SHARPNESS * mismatches), mirrored, view, target))
        weights, mirrored, view, target = max(tried, key=lambda side: side[0].sum())
        start = weights @ hypotheses[mirrored] / weights.sum()
        state = target.fit(start, self.error_root_, self.n_steps)

        landmarks = landmarks_of(np.vstack([state, start, hypotheses[mirrored]]))
        gaps = np.linalg.norm(landmarks[1:] - landmarks[0], axis=2).mean(axis=1)
        doubts = [
            target.mismatches(discs_of(state[None], landmarks[:1]))[0],
            weights.sum() / sum(side[0].sum() for side in tried),
            weights.sum(),
            chances[mirrored],
            gaps[0],
            gaps[1:].mean(),
            *rotations(state[None])[0, 2],
            *state[: ARCH + 1],
        ]
        return _Fit(state, landmarks[0], view, bool(mirrored), backs[mirrored], doubts)

    def _corrections(self, guesses: np.ndarray) -> np.ndarray:
        """(n, 1 + trees, STATE_SIZE): none, and then each tree's."""
        leaves = self.corrections_.values_[self.corrections_.apply(guesses)]
        return np.concatenate([np.zeros_like(leaves[:, :1]), leaves], axis=1)

    def _states(self, coordinates: np.ndarray) -> np.ndarray:
        states = self.mean_state_ + coordinates @ self.basis_
        states[..., JOINTS] = states[..., JOINTS].clip(*JOINT_LIMITS.T)
        return states

    def fit(self, scenes: Scenes) -> Self:
        """Learn from renders of `scenes`, such as `joint_scenes` draws. A tenth, at most 8,000, trains the forests."""
        if len(scenes) < _LEAST_SCENES:
            raise ValueError(f"learning joints takes at least {_LEAST_SCENES} scenes, not {len(scenes)}")
        rng = np.random.default_rng(self.random_state)
        order, held = rng.permutation(len(scenes)), min(len(scenes) // 20, 4000)
        self._fit_networks(scenes[order[2 * held :]], rng)
        self._fit_corrections(scenes[order[:held]], rng)
        self._fit_judges(scenes[order[held : 2 * held]], rng)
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

        labels = np.where(states[:, NEARNESS] < 0, _BACK, _PALM)
        features[::2], labels[::2] = mirror_images, _MIRRORED
        self.sides_ = network((256, 128), steps=steps // 2, weight_decay=0.1).fit(features, labels=labels)

    def _fit_corrections(self, scenes: Scenes, rng: np.random.Generator) -> None:
        features, states, _ = self._examples(scenes, rng)
        guesses = self.guess_.transform(features)
        errors = (states - self.mean_state_) @ np.linalg.inv(self.basis_) - guesses
        self.corrections_ = ForestRegressor(
            self.n_hypotheses, min_samples_leaf=2, max_features=0.3, max_samples=0.35, random_state=self.random_state
        ).fit(guesses, errors)
        self.error_root_ = self.basis_.T @ np.linalg.cholesky(np.cov(errors.T) + 1e-6 * np.eye(STATE_SIZE))

    def _fit_judges(self, scenes: Scenes, rng: np.random.Generator) -> None:
        """Learn palm or back, and reliability, from the fits of hands that nothing else has learned from."""
        rows, fits, cues = [], [], []
        for row, silhouette in self._progress(scenes, rng, "judging"):
            photo = mottled_photo(scenes[row], rng) if rng.random() < 0.7 else None
            rows.append(row)
            fits.append(self._fit_outline(silhouette))
            cues.append(_facing_cues(fits[-1], silhouette, photo))
        scenes = scenes[np.array(rows)]
        # With the thumb on the wrong side, the hand comes out as the other one.
        signs = np.where(scenes.thumb_right == [fit.mirrored for fit in fits], -1, 1) * np.where(scenes.left, -1, 1)
        landmarks = np.array([fit.landmarks for fit in fits]) * signs[:, None, None]
        good = landmark_errors(scenes.landmarks_3d(), landmarks) < GOOD_ERROR
        forest = partial(ForestRegressor, 40, min_samples_leaf=15, max_features=0.4, random_state=self.random_state)
        self.facing_ = forest().fit(np.array(cues), scenes.back.astype(float))
        self.reliability_ = forest().fit(np.array([fit.doubts for fit in fits]), 1.0 * good)

    def _examples(self, scenes: Scenes, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Features with the thumb on the right, their true states, and every other one's with the thumb on the left."""
        rows: list[int] = []
        views, features, mirror_images, mirrored = [], [], [], ~scenes.thumb_right
        for row, silhouette in self._progress(scenes, rng, "rendering"):
            outline, axis = silhouette.outline, silhouette.axis
            if len(rows) % 2 == 0:
                mirror_images.append(shape_features(outline, axis, not mirrored[row]).astype(np.float16))
            rows.append(row)
            views.append(View.of(outline, axis, mirrored[row]))
            features.append(shape_features(outline, axis, mirrored[row]).astype(np.float16))
        return np.array(features), true_states(scenes[np.array(rows)], views, SIZE), np.array(mirror_images)

    def _check_loaded(self) -> None:
        shapes = self.mean_state_.shape, self.basis_.shape, self.error_root_.shape, self.corrections_.values_.shape[1:]
        square = (STATE_SIZE, STATE_SIZE)
        require(shapes == (square[:1], square, square, square[:1]), "its hand has other joints or traits than this one")

    def _progress(self, scenes: Scenes, rng: np.random.Generator, task: str) -> tqdm:
        return tqdm(flawed_silhouettes(scenes, rng), task, len(scenes), leave=False, disable=not self.verbose)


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


def _facing_cues(fit: _Fit, silhouette: Silhouette, photo: np.ndarray | None) -> np.ndarray:
    """Evidence for palm or back: lines inside the hand, how many the pose would draw there, and perspective."""
    state, lines = fit.state, np.nan
    if photo is not None:
        centre, zoom = project(state[None], PALM_CENTRE[None, None] + (0, 7, 10))
        lines = inner_lines(photo, silhouette.outline, fit.view.to_pixels(centre[0, 0]), zoom[0, 0] / fit.view.scale)
    opposition, curl, frontality = state[0], state[FLEXIONS][1::3].max(), rotations(state[None])[0, 2, 2]
    return np.array([lines, opposition, curl, frontality, fit.back_by_shape, state[NEARNESS]])
