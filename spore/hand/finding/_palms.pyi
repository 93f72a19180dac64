import numpy as np

COVER_SHAPE: tuple[int, int]
EDGE_SHAPE: tuple[int, int, int]

def inscribed_circles(outline: np.ndarray, most: int, smallest: float) -> np.ndarray: ...
def views(outline: np.ndarray, palms: np.ndarray) -> np.ndarray: ...
