import numpy as np

def measure(
    discs: np.ndarray,
    cones: np.ndarray,
    first: int,
    points: np.ndarray,
    polygon: np.ndarray,
    real: np.ndarray,
    residuals: np.ndarray,
    jacobian: np.ndarray | None,
) -> None: ...
