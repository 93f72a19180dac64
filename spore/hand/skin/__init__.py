"""Which of a photo's pixels are skin: `guessing` judges its `patches`, and gives a table of `colours`."""

from spore.hand.skin.colours import SkinModel, histogram_skin
from spore.hand.skin.guessing import calibrate, skin_mask

__all__ = ["SkinModel", "calibrate", "histogram_skin", "skin_mask"]
