"""Posed hands in front of a camera: what the renderer draws, and the truth about it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from spore.hand.anatomy import AVERAGE_PERSON, HINGE, PALM_CENTRE, plane_axes, skeleton
from spore.hand.geometry import angles_from_normal, hand_rotation, normal_from_angles
from spore.hand.poses import sample_joints

_NEAREST = 40.0  # millimetres: anything nearer to the lens, such as an elbow, is drawn as if it were here
_REACH = 155.0  # millimetres from the palm's centre that hold any hand


def framing_fov(distance: np.ndarray | float) -> np.ndarray:
    """The field of view, in degrees, that just holds a hand `distance` millimetres away."""
    return np.degrees(2 * np.arctan(_REACH / np.asarray(distance)))


@dataclass(frozen=True)
class Scenes:
    """A batch of hands, each before its own camera. Index it as an array; change it with `replace`.

    Camera axes have x right, y up and z towards the viewer, with the lens at the origin.

    Attributes
    ----------
    joints : (n, 22) array
        Degrees, in the order of `JOINT_NAMES`.
    people : (n, len(TRAITS)) array
        Proportions.
    rotation : (n, 3, 3) array
        Columns: across the hand, wrist to fingers, and the normal on the side that faces the camera.
    left, back : (n,) bool arrays
        Whether it is a left hand; whether the camera sees its back.
    position : (n, 3) array
        The palm's centre in millimetres; z is negative.
    fov : (n,) array
        Degrees across the image's longer side.
    forearm : (n,) array
        Millimetres of bare arm before the sleeve; infinite for none.
    roughness : (n,) array
        How ragged the mask's edge is: 0 is exact, 1 is like a fair skin segmentation.
    seed : (n,) int array
        Fixes each scene's edge noise, colours and light.
    poses, subjects : (n,) arrays
        The pose's name, and the person's number.
    hinge : (n,) array
        How far the bones behind the ring and little fingers swing forward as the palm arches: see `skeleton`.
    """

    joints: np.ndarray
    people: np.ndarray
    rotation: np.ndarray
    left: np.ndarray
    back: np.ndarray
    position: np.ndarray
    fov: np.ndarray
    forearm: np.ndarray
    roughness: np.ndarray
    seed: np.ndarray
    poses: np.ndarray
    subjects: np.ndarray
    hinge: np.ndarray

    @classmethod
    def of(cls, poses: Any = "open", angles: Any = (0, 0), roll: Any = 0, **changes: Any) -> "Scenes":
        """An average right palm, half a metre away, in exactly these poses and at these angles.

        Parameters
        ----------
        poses : str or n of them
            Names from `POSES`.
        angles : (2,) or (n, 2) array
            Azimuth and elevation in degrees.
        roll : float or (n,) array
            Degrees anticlockwise from upright.
        **changes
            Any other attributes, as in `replace`.

        Returns
        -------
        scenes : Scenes
            As many as the longest of the first three arguments.

        Examples
        --------
        >>> from spore.hand.scenes import Scenes
        >>> scenes = Scenes.of(["open", "fist"], angles=(20, -10), left=True)
        >>> len(scenes), scenes.angles[1].round(), scenes.landmarks((640, 480)).shape
        (2, array([ 20., -10.]), (2, 21, 2))
        """
        poses, angles, roll = np.atleast_1d(poses), np.atleast_2d(angles), np.atleast_1d(roll)
        n = max(len(poses), len(angles), len(roll))
        poses = np.broadcast_to(poses, n)
        return cls(
            joints=sample_joints(poses, np.random.default_rng(0), looseness=0),
            people=AVERAGE_PERSON.repeat(n, axis=0),
            rotation=hand_rotation(angles[:, 0], angles[:, 1], np.broadcast_to(roll, n)),
            left=np.zeros(n, bool),
            back=np.zeros(n, bool),
            position=np.tile([0, 0, -500.0], (n, 1)),
            fov=np.full(n, framing_fov(500)),
            forearm=np.full(n, 15.0),
            roughness=np.zeros(n),
            seed=np.arange(n),
            poses=poses,
            subjects=np.zeros(n, int),
            hinge=np.full(n, HINGE),
        ).replace(**changes)

    def replace(self, **changes: Any) -> "Scenes":
        """A copy with some attributes changed, each to one value for all scenes or to one a scene."""
        shaped = {name: np.broadcast_to(value, getattr(self, name).shape) for name, value in changes.items()}
        return replace(self, **shaped)

    def __len__(self) -> int:
        return len(self.joints)

    def __getitem__(self, rows: int | slice | np.ndarray) -> "Scenes":
        index = [rows] if isinstance(rows, int | np.integer) else rows
        return Scenes(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def angles(self) -> np.ndarray:
        """(n, 2) azimuths and elevations in degrees, against the camera's axis."""
        return angles_from_normal(self.rotation[:, :, 2])

    @property
    def roll(self) -> np.ndarray:
        """(n,) degrees: 0 with the fingers up, growing anticlockwise."""
        return np.degrees(np.arctan2(-self.rotation[:, 0, 1], self.rotation[:, 1, 1]))

    @property
    def thumb_right(self) -> np.ndarray:
        """(n,) bool: whether the thumb is on the right, seen with the fingers up."""
        return self.left == self.back

    @cached_property
    def skeleton(self) -> np.ndarray:
        """(n, 21, 3) landmarks in the hand's own axes."""
        return skeleton(self.joints, self.people, self.hinge)

    @cached_property
    def axes(self) -> np.ndarray:
        """(n, 3, 3): the hand's own axes as columns, in camera axes. A left hand's are mirrored."""
        signs = np.stack([np.where(self.thumb_right, 1, -1), np.ones(len(self)), np.where(self.back, -1, 1)], axis=1)
        return self.rotation * signs[:, None] @ plane_axes(self.skeleton).swapaxes(1, 2)

    def viewed_from(self, views: np.ndarray) -> "Scenes":
        """The same hands seen from (n, 2) longitudes and latitudes in degrees, anywhere on the sphere.

        Longitude 0 faces the palm, 90 the thumb and 180 the back. Latitude 90 looks down on the fingertips.
        """
        longitude = np.radians(views[:, 0])
        towards = normal_from_angles(views)
        right = np.column_stack([np.cos(longitude), np.zeros(len(self)), -np.sin(longitude)])
        axes = np.stack([right, np.cross(towards, right), towards], axis=1)
        back = towards[:, 2] < 0
        mirror = np.where(self.left[:, None], [-1, 1, 1], 1)
        rotation = axes * np.where(back[:, None], [-1, 1, -1], 1)[:, None] * mirror[:, None] * mirror[..., None]
        return self.replace(rotation=rotation, back=back)

    def place(self, points: np.ndarray) -> np.ndarray:
        """Move (n, k, 3) points from the hand's own axes to the camera's."""
        return (points - PALM_CENTRE) @ self.axes.transpose(0, 2, 1) + self.position[:, None]

    def project(self, points: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """Give (n, k, 3) points in camera axes as (n, k, 2) pixels, with the (n, k) pixels a millimetre there."""
        focal = max(size) / 2 / np.tan(np.radians(self.fov) / 2)
        scale = focal[:, None] / np.maximum(-points[..., 2], _NEAREST)
        return points[..., :2] * scale[..., None] * [1, -1] + (np.array(size) - 1) / 2, scale

    def scale(self, size: tuple[int, int]) -> np.ndarray:
        """(n,) pixels a millimetre at the palm."""
        return self.project(self.position[:, None], size)[1][:, 0]

    def landmarks_3d(self) -> np.ndarray:
        """(n, 21, 3) millimetres in camera axes, in MediaPipe's order."""
        return self.place(self.skeleton)

    def landmarks(self, size: tuple[int, int]) -> np.ndarray:
        """(n, 21, 2) pixels in an image of `size`, width first."""
        return self.project(self.landmarks_3d(), size)[0]
