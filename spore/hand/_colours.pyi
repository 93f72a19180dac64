import numpy as np

SHAPE: tuple[int, int, int]
CHROMA: np.ndarray

def colour_cells(photo: np.ndarray, black: float) -> np.ndarray: ...
def sample(photo: np.ndarray, step: float) -> np.ndarray: ...
