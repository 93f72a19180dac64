"""Check the angles, poses and groups that a hand model is to learn from."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import as_numbers, number_values
from spore.stored import require

_BLOCKS = 32  # of neighbouring rows, which stand in for groups
_LEAST_BLOCKS = 8  # of each pose


class HandTargets(NamedTuple):
    """Angles, (n, 2) degrees; poses, (n,) text; and groups, (n,) integers. Either of the first two may be None."""

    angles: np.ndarray | None
    poses: np.ndarray | None
    groups: np.ndarray

    @classmethod
    def checked(cls, angles: ArrayLike | None, poses: ArrayLike | None, groups: ArrayLike | None) -> Self:
        """Convert a user's labels, or refuse them."""
        counts = [len(np.atleast_1d(values)) for values in (angles, poses) if values is not None]
        require(counts and counts[0], "fit needs angles, poses or both")
        n = counts[0]
        if angles is not None:
            angles = as_numbers(angles, "angles").astype(float)
            require(angles.shape == (n, 2), f"angles must have shape (images, 2), not {angles.shape}")
            row = (np.abs(angles) <= 90).all(axis=1).argmin()
            require(
                (np.abs(angles[row]) <= 90).all(),
                f"angles must be degrees from -90 to 90, but those at index {row} are {angles[row].tolist()}",
            )
        if poses is not None:
            names, codes = number_values(poses, n, "poses")
            poses = names.astype(str)[codes]
        return cls(angles, poses, np.zeros(n, int) if groups is None else number_values(groups, n, "groups")[1])

    def of_rows(self, rows: np.ndarray) -> "HandTargets":
        """Those of a bool mask's rows, in groups numbered from 0.

        Where there are not two groups, blocks of neighbouring rows take their place, since those are often near copies.
        """
        angles, poses = (None if values is None else values[rows] for values in (self.angles, self.poses))
        groups = self.groups[rows]
        if (groups == groups[0]).all():
            groups = _blocks(groups if poses is None else poses)
        return HandTargets(angles, poses, np.unique(groups, return_inverse=True)[1])


def _blocks(kinds: np.ndarray) -> np.ndarray:
    """Cut the rows of each kind into runs by themselves, so that holding some runs out never takes a whole pose."""
    names = np.unique(kinds)
    count, blocks = max(_BLOCKS // len(names), _LEAST_BLOCKS), np.empty(len(kinds), int)
    for number, name in enumerate(names):
        rows = np.flatnonzero(kinds == name)
        blocks[rows] = number * count + np.arange(len(rows)) * count // len(rows)
    return blocks
