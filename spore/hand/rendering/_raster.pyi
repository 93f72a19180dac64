import numpy as np

def fill_silhouettes(
    discs: np.ndarray, cones: np.ndarray, arm_cones: int, cuffs: np.ndarray, masks: np.ndarray
) -> None: ...
def raise_surface(
    discs: np.ndarray,
    levels: np.ndarray,
    cones: np.ndarray,
    joined: np.ndarray,
    blend: float,
    heights: np.ndarray,
    normals: np.ndarray,
    owners: np.ndarray,
) -> None: ...
def exposure(heights: np.ndarray, rays: np.ndarray, thickness: float, light: np.ndarray) -> None: ...
