import numpy as np

def outline_gaps(
    discs: np.ndarray, cones: np.ndarray, points: np.ndarray, gaps: np.ndarray, slopes: np.ndarray
) -> None: ...
def overhangs(
    discs: np.ndarray, polygon: np.ndarray, real: np.ndarray, gaps: np.ndarray, slopes: np.ndarray
) -> None: ...
