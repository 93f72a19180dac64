"""Which of a photo's pixels are skin: a table of `colours`, fixed or by `growing` from a little known skin."""

from spore.hand.skin.colours import SkinModel, histogram_skin
from spore.hand.skin.growing import calibrate

__all__ = ["SkinModel", "calibrate", "histogram_skin"]
