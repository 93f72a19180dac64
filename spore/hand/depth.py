"""Label depth frames as the paper made its ground truth: cut out the hand, and fit a plane to its points."""

import os
from dataclasses import dataclass

import cv2
import numpy as np

from spore.hand.geometry import angles_from_normal
from spore.hand.io.decoding import decode_numbers, decode_picture

MIN_HAND_PIXELS = 100
MAX_NOISE_PIXELS = 500  # readings in front of the hand that may be ignored, in a frame of any size
MIN_DEPTH = 30.0  # mm; no depth camera sees a hand this near, so smaller readings are in other units


@dataclass(frozen=True, eq=False)
class DepthLabel:
    """The hand in a depth frame.

    Attributes
    ----------
    mask : (height, width) bool array
        Its pixels.
    azimuth, elevation : float
        The direction of its plane's normal, in degrees against the camera's axis.
    """

    mask: np.ndarray
    azimuth: float
    elevation: float


def label_depth(
    depth: str | os.PathLike[str] | np.ndarray,
    focal: float | tuple[float, float],
    centre: tuple[float, float] | None = None,
    *,
    reach: float = 100.0,
    scale: float = 1.0,
) -> DepthLabel:
    """Take the nearest large thing in a depth frame for the hand, and fit a plane to it by total least squares.

    Parameters
    ----------
    depth : path or (height, width) array
        Distance along the camera's axis, in 16 bits or as floats; 0 or NaN where there is no reading.
    focal : float or (fx, fy)
        Focal length in pixels.
    centre : (x, y), optional
        The principal point in pixels; by default the frame's middle.
    reach : float
        How far the hand extends behind its nearest part, in millimetres. Any forearm within it joins the fit.
    scale : float
        Millimetres in one unit of `depth`.

    Returns
    -------
    label : DepthLabel
        The hand's mask and angles.

    Examples
    --------
    >>> import numpy as np
    >>> from spore.hand.depth import label_depth
    >>> depth = np.zeros((60, 60))
    >>> depth[20:40, 20:40] = 500 + np.arange(-10, 10)  # further away to the right, at a millimetre a pixel
    >>> round(label_depth(depth, focal=500).azimuth)
    45
    """
    if not (np.min(focal) > 0 and reach > 0 and scale > 0):
        raise ValueError("focal, reach and scale must be above 0")
    name, frame = ("the depth frame", depth) if isinstance(depth, np.ndarray) else (depth, decode_numbers(depth))
    if frame.ndim != 2 or frame.itemsize == 1:
        raise ValueError(f"{name}: not a depth frame, which has one channel of 16 bits or of floats")
    millimetres = frame * float(scale)
    mask = _nearest_region(millimetres, reach, str(name))

    rows, columns = np.nonzero(mask)
    z = millimetres[mask].astype(float)
    middle = (np.array(frame.shape[::-1]) - 1) / 2 if centre is None else np.asarray(centre)
    x, y = ((np.column_stack([columns, rows]) - middle) / np.asarray(focal) * z[:, None]).T
    _, directions = np.linalg.eigh(np.cov([x, -y, -z]))
    azimuth, elevation = angles_from_normal(directions[:, 0])
    return DepthLabel(mask, float(azimuth), float(elevation))


def check_registered(photo: str | os.PathLike[str], shape: tuple[int, ...]) -> None:
    """Refuse a colour frame that cannot be registered to a depth frame of this shape, at any scale."""
    height, width = decode_picture(photo).shape[:2]
    if abs(width / height * shape[0] / shape[1] - 1) > 0.01:
        raise ValueError(
            f"{photo}: is {width} x {height}, so not registered to its {shape[1]} x {shape[0]} depth frame"
        )


def _nearest_region(millimetres: np.ndarray, reach: float, name: str) -> np.ndarray:
    valid = np.isfinite(millimetres) & (millimetres > 0)
    readings = millimetres[valid]
    if len(readings) < MIN_HAND_PIXELS:
        raise ValueError(f"{name}: no hand, as there are only {len(readings)} depth readings")
    nearest = np.quantile(readings, min(0.01, MAX_NOISE_PIXELS / len(readings)))
    if nearest < MIN_DEPTH:
        raise ValueError(f"{name}: the nearest depth is {nearest:.3g} mm; if it is in metres, give a scale of 1000")
    near = valid & (millimetres <= nearest + reach)
    _, regions, statistics, _ = cv2.connectedComponentsWithStats(near.astype(np.uint8))
    areas = statistics[1:, cv2.CC_STAT_AREA]
    if areas.max() < MIN_HAND_PIXELS:
        raise ValueError(f"{name}: no hand, as the nearest thing covers only {areas.max()} pixels")
    mask = regions == 1 + areas.argmax()
    if mask.mean() > 0.9:
        raise ValueError(f"{name}: no hand, as nothing stands {reach:g} mm in front of the rest")
    return mask
