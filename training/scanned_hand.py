"""Pose LibHand's scanned hand on our skeleton, and draw it: a second shape of hand beside the package's own."""

from pathlib import Path

import numba
import numpy as np
from scanned_mesh import Mesh, read_mesh

from spore.hand.anatomy import PALM_CENTRE, TRAITS
from spore.hand.rendering.bones import CHART_FRAMES, STARTS, bone_frames, frames_through
from spore.hand.rendering.look import GAMMA
from spore.hand.rendering.surface import Surface
from spore.hand.scenes import Scenes

_TO_OWN = -np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]])
_MILLIMETRES, _WRIST = 47.0, np.array([1.48, -0.02, -0.04])  # the scan's unit, and its wrist in that unit
_KNUCKLE_SHIFT = np.array([0, 0, -5, -5, -4])  # millimetres from the rig's knuckles to those under the skin
_DIGITS = [f"finger{number}joint" for number in (5, 4, 3, 2, 1)]
_PLUMPER = 1.1  # the scanned fingers are slimmer than most
_VOXEL = 2.0  # millimetres: vertices this close are merged
_PARENTS = np.where(STARTS == 0, 0, np.arange(21) - 1)
_GIRTHS = [
    TRAITS[f"{part}_girth"] for part in ("wrist", "palm", "mound", "thumb", "thumb", *["palm", *["finger"] * 3] * 4)
]


class ScannedHand:
    """The scan, skinned to our 21 bones and to a half-way frame at each joint, which keeps a bent joint plump."""

    def __init__(self, folder: Path) -> None:
        mesh = read_mesh(folder)
        points, normals = (mesh.positions - _WRIST) @ _TO_OWN * _MILLIMETRES, mesh.normals @ _TO_OWN
        landmarks = _landmarks(mesh, points)
        weights = _weights(mesh, points, landmarks)
        cuff = ((-points[:, 1] - 24) / 16).clip(0)[:, None]  # the scan ends here, and is drawn out into a forearm
        points = points * (1 + cuff * [0.2, 0, 0.4]) - cuff * [0, 190, 0]

        cells = np.column_stack([points // _VOXEL, weights.argmax(axis=1)])
        _, kept, merged = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        corners = merged[mesh.triangles]
        self.triangles = corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)].astype(np.int32)
        self.points, self.normals = points[kept].astype(np.float32), normals[kept].astype(np.float32)
        self.bones = np.argsort(-weights[kept], axis=1)[:, :4].astype(np.int32)
        self.weights = np.take_along_axis(weights[kept], self.bones, axis=1).astype(np.float32)
        self.weights /= self.weights.sum(axis=1, keepdims=True)

        across = np.tile([1.0, 0, 0], (21, 1))
        across[2:5] = np.cross(landmarks[3] - landmarks[2], [-0.9, 0.2, 0.25])  # the way that its thumb's pad faces
        self.from_rest = np.linalg.inv(_with_joints(frames_through(landmarks[None], np.array([[0, -1, 0]]), across)[0]))
        chart, chart_normals = self._posed(_with_joints(CHART_FRAMES))
        colours = (mesh.colours[kept] / 255) ** GAMMA
        self.paint = np.column_stack([chart, chart_normals[:, 2], colours / np.median(colours, axis=0)])

    def surface(self, scene: Scenes, size: tuple[int, int]) -> tuple[Surface, np.ndarray]:
        """One scene's surface, and the scan's (n, 3) colours on it as factors on its usual colour."""
        frames = bone_frames(scene.skeleton, scene.joints, scene.people)[0]
        girths = scene.people[0, _GIRTHS] * np.where(STARTS, _PLUMPER, 1)
        to_camera = np.eye(4)
        to_camera[:3, :3], to_camera[:3, 3] = scene.axes[0], scene.position[0] - scene.axes[0] @ PALM_CENTRE
        frames = _with_joints(frames)
        frames[:, :3, ::2] *= np.tile(girths, 2)[:, None, None]
        points, normals = self._posed(to_camera @ frames)

        scale = float(scene.scale(size)[0])
        pixels = scene.project(points[None], size)[0][0].astype(np.float32)
        heights = np.full(size[::-1], -np.inf, np.float32)
        values = _draw(pixels, points[:, 2] * np.float32(scale), self.triangles, normals, self.paint, heights)
        normals = values[:, :3] / (np.linalg.norm(values[:, :3], axis=1, keepdims=True) + 1e-6)
        return Surface(heights, scale, normals, values[:, 3:6], values[:, 6]), values[:, 7:]

    def _posed(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _skin((frames @ self.from_rest).astype(np.float32), self.bones, self.weights, self.points, self.normals)


def _landmarks(mesh: Mesh, points: np.ndarray) -> np.ndarray:
    """The scan's (21, 3) landmarks: its rig's joints, moved to the middle of each finger."""
    landmarks = np.zeros((21, 3))
    for index, digit in enumerate(_DIGITS):
        joints = np.array([(mesh.roots[f"{digit}{joint}"] - _WRIST) @ _TO_OWN * _MILLIMETRES for joint in (1, 2, 3)])
        flesh = points[sum(mesh.weights[f"{digit}{joint}"] for joint in (1, 2, 3)) > 0.8]
        end = points[mesh.weights[f"{digit}3"] > 0.8]
        tip = end[np.argsort(np.linalg.norm(end - joints[2], axis=1))[-20:]].mean(axis=0)
        for joint, axis in list(zip(joints[1:], (joints[2] - joints[0], tip - joints[1]), strict=True))[index == 0 :]:
            ring = flesh[np.abs((flesh - joint) @ axis / np.linalg.norm(axis)) < 2]
            joint[:] = (ring.min(axis=0) + ring.max(axis=0)) / 2
        joints[0, 1] += _KNUCKLE_SHIFT[index]
        landmarks[1 + 4 * index : 5 + 4 * index] = *joints, tip
    return landmarks


def _weights(mesh: Mesh, points: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """(n, 42) weights on the bones and on the joints at their starts."""
    weights = np.zeros((len(points), 21))
    weights[:, 0] = mesh.weights["carpals"]
    for index, digit in enumerate(_DIGITS):
        weights[:, 2 + 4 * index : 5 + 4 * index] = np.transpose([mesh.weights[f"{digit}{j}"] for j in (1, 2, 3)])
    palm = sum(weight for name, weight in mesh.weights.items() if name.startswith(("metacarpals", "Bone"))) + 1e-6
    knuckles = landmarks[5::4, :2]
    nearest = (points[:, :2] @ knuckles.T / (knuckles**2).sum(axis=1)).clip(0, 1)[..., None] * knuckles
    shares = 1 / (((points[:, None, :2] - nearest) ** 2).sum(axis=2) + 60) ** 2
    weights[:, 5::4] = palm[:, None] * shares / shares.sum(axis=1, keepdims=True)

    joints = np.zeros_like(weights)
    for bone in np.flatnonzero(STARTS):
        shared = np.minimum(weights[:, bone], palm if bone % 4 == 2 else weights[:, bone - 1])
        joints[:, bone] = 3 * shared
    return np.hstack([weights, joints])


def _with_joints(frames: np.ndarray) -> np.ndarray:
    """(42, 4, 4): the bones' frames, then rigid ones half-way between each bone and its parent."""
    axes = frames[:, :3, :3] / np.linalg.norm(frames[:, :3, :3], axis=1, keepdims=True)
    left, _, right = np.linalg.svd(axes + axes[_PARENTS])
    joints = frames.copy()
    joints[:, :3, :3] = left @ right
    return np.concatenate([frames, joints])


@numba.njit(fastmath=True)
def _skin(
    moves: np.ndarray, bones: np.ndarray, weights: np.ndarray, points: np.ndarray, normals: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    moved, turned = np.zeros_like(points), np.zeros_like(normals)
    for i in range(len(points)):
        for k in range(4):
            bone, weight = bones[i, k], weights[i, k]
            for axis in range(3):
                x, y, z, shift = moves[bone, axis, 0], moves[bone, axis, 1], moves[bone, axis, 2], moves[bone, axis, 3]
                moved[i, axis] += weight * (x * points[i, 0] + y * points[i, 1] + z * points[i, 2] + shift)
                turned[i, axis] += weight * (x * normals[i, 0] + y * normals[i, 1] + z * normals[i, 2])
    return moved, turned


@numba.njit
def _draw(
    pixels: np.ndarray,
    z: np.ndarray,
    triangles: np.ndarray,
    normals: np.ndarray,
    paint: np.ndarray,
    heights: np.ndarray,
) -> np.ndarray:
    """Fill `heights`, and give the normal and the paint of each point that shows, in reading order."""
    height, width = heights.shape
    owners, shares = np.zeros((height, width), np.int32), np.zeros((height, width, 3), np.float32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        ax, ay, bx, by, cx, cy = pixels[a, 0], pixels[a, 1], pixels[b, 0], pixels[b, 1], pixels[c, 0], pixels[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0:
            continue
        for y in range(max(int(min(ay, by, cy) + 1), 0), min(int(max(ay, by, cy) + 1), height)):
            for x in range(max(int(min(ax, bx, cx) + 1), 0), min(int(max(ax, bx, cx) + 1), width)):
                v = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                w = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                level = z[a] + v * (z[b] - z[a]) + w * (z[c] - z[a])
                if min(v, w, 1 - v - w) > -1e-4 and level > heights[y, x]:
                    heights[y, x], owners[y, x] = level, index
                    shares[y, x, 0], shares[y, x, 1], shares[y, x, 2] = 1 - v - w, v, w
    rows, columns = np.nonzero(np.isfinite(heights))
    values = np.zeros((len(rows), 3 + paint.shape[1]), np.float32)
    for i in range(len(rows)):
        for corner in range(3):
            vertex, share = triangles[owners[rows[i], columns[i]], corner], shares[rows[i], columns[i], corner]
            for k in range(3):
                values[i, k] += share * normals[vertex, k]
            for k in range(paint.shape[1]):
                values[i, 3 + k] += share * paint[vertex, k]
    return values
