"""Train the joint estimator on renders, and write spore/data/joints.spore."""

from pathlib import Path

import numpy as np

from spore.hand.joint_examples import joint_scenes
from spore.hand.joints import JointEstimator

OUTPUT = Path(__file__).parents[1] / "spore" / "data" / "joints.spore"
SCENES = 1_000_000


def shorten(model: JointEstimator) -> None:
    """Round the large arrays to half precision, in which the file then stores them."""
    arrays = [forest.values_ for forest in (model.corrections_, model.facing_, model.reliability_)]
    for network in (model.guess_, model.sides_):
        arrays += [network.axes_, *network.layers_]
    for array in arrays:
        array[:] = array.astype(np.float16)


if __name__ == "__main__":
    model = JointEstimator(hidden=(768, 512, 384), epochs=26, verbose=1).fit(joint_scenes(SCENES, seed=0))
    shorten(model)
    model.save(OUTPUT)
