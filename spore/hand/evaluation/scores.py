"""Score a model's answers against labels. A missed hand counts as the angles (0, 0) and a wrong pose."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from spore import metrics, plots
from spore.hand.estimator import HandEstimator
from spore.hand.hand import Hand

NO_HAND = "(no hand)"
N_EXAMPLES = 9


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Answers for a labelled set of images.

    Attributes
    ----------
    found : (n,) bool array
    angles : pair of (n, 2) arrays, or None
        True and predicted, in degrees. None unless the labels have angles.
    poses : pair of (n,) arrays of str, or None
        Likewise, and None too for a model that learned no poses.
    examples : dict of int to Hand
        A few rows' whole answers, to plot.
    """

    found: np.ndarray
    angles: tuple[np.ndarray, np.ndarray] | None
    poses: tuple[np.ndarray, np.ndarray] | None
    examples: dict[int, Hand] = field(default_factory=dict)

    @classmethod
    def of(cls, hands: Iterable[Hand | None], angles: np.ndarray | None, poses: np.ndarray | None) -> Self:
        """Score a stream of one hand or None an image, as from `HandEstimator.predict_hands`, against the truth."""
        n = max(len(truth) for truth in (angles, poses) if truth is not None)
        found, estimates, names = np.zeros(n, bool), np.zeros((n, 2)), [NO_HAND] * n
        example_rows, examples = set(np.linspace(0, n - 1, N_EXAMPLES).astype(int)), {}
        for row, hand in zip(range(n), hands, strict=True):
            if hand is not None:
                found[row], estimates[row], names[row] = True, (hand.azimuth, hand.elevation), hand.pose or ""
                if row in example_rows:
                    examples[row] = hand
        return cls(
            found,
            None if angles is None else (angles, estimates),
            None if poses is None or not all(names) else (poses, np.array(names)),
            examples,
        )

    @classmethod
    def out_of_bag(cls, model: HandEstimator, angles: np.ndarray | None, poses: np.ndarray | None) -> Self:
        """Score a model on the labels that it was fitted to, each row by the trees that did not see it."""
        found = np.ones(max(len(truth) for truth in (angles, poses) if truth is not None), bool)
        found[model.missed_] = False
        return cls(
            found,
            None if angles is None else (angles, np.nan_to_num(model.oob_prediction_)),
            None if poses is None else (poses, np.where(found, model.oob_poses_, NO_HAND)),
        )

    def summary(self) -> dict[str, Any]:
        """Return the counts, errors in degrees, and shares from 0 to 1; None for what was not measured."""
        errors = [None, None] if self.angles is None else metrics.mae(*self.angles).tolist()
        return {
            "samples": len(self.found),
            "found": int(self.found.sum()),
            "azimuth_mae": errors[0],
            "elevation_mae": errors[1],
            "cmae": self.angles and metrics.cmae(*self.angles),
            "pose_accuracy": self.poses and float(np.mean(self.poses[0] == self.poses[1])),
            "mirror_flips": self.angles and metrics.mirror_flips(*self.angles),
            "constant_cmae": self.angles and metrics.constant_cmae(self.angles[0]),
            "constant_pose_accuracy": self.poses and metrics.constant_accuracy(self.poses[0]),
            "poses": self.poses
            and {pose: self._of_pose(pose, *self.poses) for pose in sorted(set(self.poses[0].tolist()))},
        }

    def _of_pose(self, pose: str, truth: np.ndarray, answers: np.ndarray) -> dict[str, Any]:
        rows = truth == pose
        mistakes = Counter(answers[rows & (answers != pose)].tolist())
        return {
            "samples": int(rows.sum()),
            "accuracy": float(np.mean(answers[rows] == pose)),
            "mistaken_for": max(mistakes, key=mistakes.__getitem__, default=None),
        }

    def figures(self) -> dict[str, Any]:
        """Return the plots that apply, as matplotlib figures by name."""
        figures = {}
        if self.angles:
            truth, prediction = self.angles
            constant = metrics.constant_guess(truth)
            figures["error_curve"] = plots.error_curves(truth, {"model": prediction, "best constant": constant})
            figures["true_against_predicted"] = plots.true_against_predicted(truth, prediction)
            if hands := list(self.examples.values()):
                densities = np.array([hand.posterior for hand in hands])
                figures["posteriors"] = plots.posteriors(hands[0].grid, densities, truth[list(self.examples)])
        if self.poses:
            figures["confusion_matrix"] = plots.confusion_matrix(*self.poses)
        return figures
