"""Build spore/data/skin_histograms.npz: python training/skin_histograms.py PATH/skin_pixels.npz

The pixels are the Skin Segmentation data set of Rajen Bhatt and Abhinav Dhall (UCI Machine Learning Repository,
CC BY 4.0), as two arrays: `bgr` and `is_skin`.
"""

import sys
from pathlib import Path

import numpy as np

BINS = 32
CREDIT = "Counts of the UCI Skin Segmentation data set, by Rajen Bhatt and Abhinav Dhall; CC BY 4.0"


def count(colours: np.ndarray) -> np.ndarray:
    return np.histogramdd(colours, BINS, [(0, 256)] * 3)[0].astype(np.uint32)


if __name__ == "__main__":
    pixels = np.load(sys.argv[1])
    colours, is_skin = pixels["bgr"], pixels["is_skin"].astype(bool)
    output = Path(__file__).parents[1] / "spore" / "data" / "skin_histograms.npz"
    np.savez_compressed(output, skin=count(colours[is_skin]), other=count(colours[~is_skin]), credit=CREDIT)
