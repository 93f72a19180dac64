"""Choose rows to hold out from training."""

import numpy as np
from numpy.typing import ArrayLike


def holdout(n_rows: int, share: float, random: np.random.Generator, groups: ArrayLike | None = None) -> np.ndarray:
    """Return a mask, (n_rows,), of a random `share` of the rows or of the `groups`; neither side is ever empty."""
    if not 0 < share < 1:
        raise ValueError(f"the share to hold out must lie between 0 and 1, not {share}")
    if groups is not None and np.shape(groups) != (n_rows,):
        raise ValueError(f"groups must have shape ({n_rows},), not {np.shape(groups)}")
    names, unit_of_row = np.unique(np.arange(n_rows) if groups is None else np.asarray(groups), return_inverse=True)
    if len(names) < 2:
        raise ValueError(f"holding some out takes at least 2 {'rows' if groups is None else 'groups'}")
    count = min(max(round(share * len(names)), 1), len(names) - 1)
    return random.permutation(len(names))[unit_of_row] < count
