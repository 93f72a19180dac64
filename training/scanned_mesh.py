"""Read LibHand's scanned and rigged hand from Ogre's binary files."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

_MESH, _SUBMESH, _GEOMETRY, _BUFFER, _BUFFER_DATA, _WEIGHT = 0x3000, 0x4000, 0x5000, 0x5200, 0x5210, 0x7000
_BONE, _PARENT = 0x2000, 0x3000
_VERTEX = np.dtype([("position", "<f4", 3), ("normal", "<f4", 3)])


@dataclass(frozen=True)
class Mesh:
    """(n, 3) positions, normals and BGR colours; (m, 3) triangles; each named bone's (n,) weights and its root."""

    positions: np.ndarray
    normals: np.ndarray
    colours: np.ndarray
    triangles: np.ndarray
    weights: dict[str, np.ndarray]
    roots: dict[str, np.ndarray]


def read_mesh(folder: Path) -> Mesh:
    """Read hand.mesh, hand.skeleton and hand_texture.png."""
    names, roots = _read_skeleton((folder / "hand.skeleton").read_bytes())
    data = (folder / "hand.mesh").read_bytes()
    parts = list(_chunks(data[data.index(b"\n") + 8 :]))  # past the version and the head of the one mesh
    geometry = next(body for kind, body in parts if kind == _GEOMETRY)
    buffers = [body[10:] for kind, body in _chunks(geometry[4:]) if kind == _BUFFER]
    vertices = np.frombuffer(buffers[0], _VERTEX)
    uv = np.frombuffer(buffers[1], "<f4").reshape(len(vertices), -1)[:, 1:3]
    texture = cv2.GaussianBlur(cv2.imread(str(folder / "hand_texture.png")), (0, 0), 1.5)
    column, row = (uv % 1 * (len(texture) - 1)).astype(int).T

    skin = max((body for kind, body in parts if kind == _SUBMESH), key=len)
    start = skin.index(b"\n") + 2
    count, is_wide = struct.unpack_from("<I?", skin, start)
    triangles = np.frombuffer(skin, "<u4" if is_wide else "<u2", count, start + 5).reshape(-1, 3).astype(np.int32)
    weights = np.zeros((len(names), len(vertices)), np.float32)
    for vertex, bone, weight in (struct.unpack("<IHf", body) for kind, body in parts if kind == _WEIGHT):
        weights[bone, vertex] = weight
    by_name = {name: weights[bone] for bone, name in names.items()}
    return Mesh(vertices["position"], vertices["normal"], texture[row, column], triangles, by_name, roots)


def _chunks(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + 6 <= len(data):
        kind, length = struct.unpack_from("<HI", data, at)
        yield kind, data[at + 6 : at + length]
        at += length


def _read_skeleton(data: bytes) -> tuple[dict[int, str], dict[str, np.ndarray]]:
    """The bones' names by number, and their roots in the mesh's axes."""
    names, local, parents, at = {}, {}, {}, data.index(b"\n") + 1
    while (kind := struct.unpack_from("<H", data, at)[0]) in (_BONE, _PARENT):
        length = struct.unpack_from("<I", data, at + 2)[0]
        if kind == _BONE:
            end = data.index(b"\n", at + 6) + 1
            bone, *values = struct.unpack_from("<H7f", data, end)
            names[bone], local[bone] = data[at + 6 : end - 1].decode(), np.eye(4)
            axis, cosine = np.array(values[3:6]), values[6]
            sine = np.linalg.norm(axis)
            local[bone][:3, :3] = cv2.Rodrigues(axis / max(sine, 1e-12) * 2 * np.arctan2(sine, cosine))[0]
            local[bone][:3, 3] = values[:3]
            at = end + length - 6  # a bone's length leaves out its name
        else:
            child, parent = struct.unpack_from("<HH", data, at + 6)
            parents[child] = parent
            at += length

    def placed(bone: int) -> np.ndarray:
        return placed(parents[bone]) @ local[bone] if bone in parents else local[bone]

    return names, {name: placed(bone)[:3, 3] for bone, name in names.items()}
