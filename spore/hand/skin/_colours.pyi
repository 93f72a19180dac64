import numpy as np

SHAPE: tuple[int, int, int]

def colour_cells(photo: np.ndarray, black: float) -> np.ndarray: ...
