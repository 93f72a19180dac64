"""What a camera sees of a hand's shape, before any colour or light."""

from dataclasses import dataclass

import numpy as np

from spore.hand.anatomy import LANDMARK_NAMES, PALM_CENTRE
from spore.hand.rendering.bones import CHART_FRAMES, bone_frames
from spore.hand.rendering.flesh import ARM_CONES, CONES, SPHERE_NAMES
from spore.hand.rendering.views import raised_surfaces
from spore.hand.scenes import Scenes


@dataclass(frozen=True)
class Surface:
    """A hand's visible points, in reading order.

    Attributes
    ----------
    heights : (height, width) float32 array
        Each pixel's z in pixels; -inf off the hand.
    scale : float
        Pixels a millimetre.
    normals : (n, 3) array
        In camera axes.
    chart : (n, 3) array
        Where each point lies on the hand laid flat, in millimetres. The forearm has y below 0.
    palmar : (n,) array
        1 on the palm's side of the hand, -1 on its back, and 0 on its edges.
    """

    heights: np.ndarray
    scale: float
    normals: np.ndarray
    chart: np.ndarray
    palmar: np.ndarray


def _bone_of(sphere: str) -> int:
    """The bone that carries a cone which ends at this sphere. The middle metacarpal stands for the palm."""
    name = sphere.replace("_root", "_pip").replace("thumb_shaft", "thumb_ip")
    return LANDMARK_NAMES.index(name if name.endswith(("ip", "tip")) else "middle_mcp")


_BONES = np.array([0] * ARM_CONES + [_bone_of(SPHERE_NAMES[end]) for end in CONES[ARM_CONES:, 1]])


def surface_of(scene: Scenes, size: tuple[int, int]) -> Surface:
    """The surface of one scene's flesh."""
    (heights, normals, owners), scale = next(raised_surfaces(scene, size)), float(scene.scale(size)[0])
    rows, columns = np.nonzero(np.isfinite(heights))
    normals, bones, z = normals[rows, columns], _BONES[owners[rows, columns]], heights[rows, columns] / scale
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-6
    spacing = z / (scale * scene.position[0, 2])  # millimetres a pixel at each point's distance
    points = np.column_stack([(columns - (size[0] - 1) / 2) * spacing, ((size[1] - 1) / 2 - rows) * spacing, z])

    frames = bone_frames(scene.skeleton, scene.joints, scene.people)[0]
    own = np.column_stack([(points - scene.position) @ scene.axes[0] + PALM_CENTRE, np.ones(len(z))])
    chart = np.einsum("nij,nj->ni", (CHART_FRAMES @ np.linalg.inv(frames))[:, :3].take(bones, axis=0), own)
    palmar = np.einsum("ni,ni->n", (frames[:, :3, 2] @ scene.axes[0].T).take(bones, axis=0), normals)
    return Surface(heights, scale, normals, chart.astype(np.float32), palmar.astype(np.float32))
