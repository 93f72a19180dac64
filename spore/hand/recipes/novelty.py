"""Say whether a hand is like those that a model learned from, so that it can answer "none of mine"."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spore.hand.recipes.targets import HandTargets
from spore.stored import Stored, require

_KEPT = 40  # examples of each pose
_OWN = 0.86  # the share of a model's own signs, by new people, that it should know
_LEAST_LIMIT = 0.055  # one sitting's photos are more alike than one person's sign is on two days


@dataclass(frozen=True, eq=False)
class NoveltyDetector(Stored, kind="familiarity"):
    """Some `examples`' features as unit vectors, their `poses` as numbers, and a `limit` on the cosine distance."""

    examples: np.ndarray
    poses: np.ndarray
    limit: float

    def __post_init__(self) -> None:
        require(np.ndim(self.examples) == 2 and np.shape(self.poses) == self.examples.shape[:1], "bad examples")
        require(np.ndim(self.limit) == 0, "bad limit")

    @classmethod
    def of(cls, X: np.ndarray, targets: HandTargets) -> Self:
        """The limit is how far a hand usually lies from the nearest one of its pose in another group."""
        X = normalize(X)
        poses = np.zeros(len(X), int) if targets.poses is None else np.unique(targets.poses, return_inverse=True)[1]
        kept, distances = [], []
        for pose in range(poses.max() + 1):
            rows = np.flatnonzero(poses == pose)
            kept.append(some := rows[:: -(-len(rows) // _KEPT)])
            apart = targets.groups[rows, None] != targets.groups[some]
            distances.append((1 - X[rows] @ X[some].T).min(axis=1, where=apart, initial=np.inf))
        rows, nearest = np.concatenate(kept), np.concatenate(distances)
        nearest = nearest[np.isfinite(nearest)]
        return cls(X[rows], poses[rows], max(float(np.quantile(nearest, _OWN)) if len(nearest) else 0, _LEAST_LIMIT))

    def distance(self, features: np.ndarray, pose: int | None = None) -> float:
        """From a hand to the nearest example: of one pose, or of any."""
        examples = self.examples if pose is None else self.examples[self.poses == pose]
        return 1 - float((examples @ normalize(features)).max(initial=-1))


def normalize(X: np.ndarray) -> np.ndarray:
    """Rows of length 1."""
    return X / (np.linalg.norm(X, axis=-1, keepdims=True) + 1e-9)
