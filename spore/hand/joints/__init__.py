"""Joint angles and landmarks: the `estimator` learns, and `reading` ends by `fitting` the 3D hand to an outline."""

from spore.hand.joints.estimator import JointEstimator
from spore.hand.joints.reading import Joints

__all__ = ["JointEstimator", "Joints"]
