"""Score skin against the HGR1 masks, as shot and re-tinted: SPORE_DATA=... python benchmarks/skin.py"""

import os
from pathlib import Path

import cv2
import numpy as np

from spore.hand import skin_mask
from spore.hand.evaluation import mask_iou
from spore.hand.images import read_image, read_mask
from spore.hand.io.tables import read_table
from spore.hand.skin import histogram_skin
from spore.methods.comparison import markdown_table

GUIDES = ("03", "05", "06")  # the subjects whose errors were studied while the method was designed

# Gains on the stored blue, green and red: for the whole photo, and for the skin alone.
TINTS = {
    "as shot": ((1, 1, 1), (1, 1, 1)),
    "warm light": ((0.72, 0.88, 1), (1, 1, 1)),
    "cold light": ((1, 0.9, 0.76), (1, 1, 1)),
    "dim light": ((0.35, 0.35, 0.35), (1, 1, 1)),
    "darker skin": ((1, 1, 1), (0.5, 0.54, 0.6)),
    "lighter skin": ((1, 1, 1), (1.45, 1.35, 1.25)),
}


def tinted(photo: np.ndarray, skin: np.ndarray, light: tuple, tone: tuple) -> np.ndarray:
    share = cv2.GaussianBlur(skin.astype(np.float32), (0, 0), 1)[..., None]
    return (photo * (1 + share * np.subtract(tone, 1)) * light).round().clip(0, 255).astype(np.uint8)


def main() -> None:
    table = read_table(Path(os.environ["SPORE_DATA"]) / "hgr1" / "photos.csv")
    photos, truths = list(map(read_image, table.paths("image"))), list(map(read_mask, table.paths("skin")))
    is_guide = np.isin(table.text("subject"), GUIDES)
    rows = [["photos", "all", f"subjects {', '.join(GUIDES)}", "other subjects", "Jones and Rehg, all"]]
    for name, gains in TINTS.items():
        adaptive, fixed = np.zeros((2, len(photos)))
        for row, (original, truth) in enumerate(zip(photos, truths, strict=True)):
            photo = tinted(original, truth, *gains)
            adaptive[row] = mask_iou(skin_mask(photo, "bgr"), truth)
            fixed[row] = mask_iou(histogram_skin().segment(photo, size=max(photo.shape)).mask, truth)
        rows.append(
            [name, *(f"{part.mean():.3f}" for part in (adaptive, adaptive[is_guide], adaptive[~is_guide], fixed))]
        )
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
